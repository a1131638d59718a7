"""The routes of the catalogue: its index, its search and a page for each signature."""

from functools import partial

from flask import Blueprint, Response, abort, current_app, request

from tracesift.catalogue.advice import advice_groups
from tracesift.catalogue.areas import area_title, by_area
from tracesift.catalogue.passages import phrases_of
from tracesift.catalogue.related import related_to
from tracesift.catalogue.search import rank
from tracesift.web.pages import page
from tracesift.web.service import service_of

routes = Blueprint("catalogue", __name__)


@routes.get("/signatures")
def search() -> Response:
    service = service_of(current_app)
    query = request.args.get("q", "").replace("\r\n", "\n").strip()
    if not query:
        areas = sorted(by_area(service.database), key=lambda area: area_title(area.name).casefold())
        return page("catalogue.html", query="", areas=areas, area_title=area_title, total=len(service.database))
    recognised = service.workers.run(partial(service.analyzer.recognise, query))
    results = rank(query, recognised, service.database, service.word_index)
    response = page("search.html", query=query, results=results)
    response.headers["Cache-Control"] = "no-store"  # a query is often a piece of a log
    return response


@routes.get("/signatures/<id>")
def show(id: str) -> Response:
    database = service_of(current_app).database
    signature = database.get(id) or abort(404, "No signature has that id.")
    return page(
        "signature.html",
        signature=signature,
        area_title=area_title(signature.area),
        groups=advice_groups(signature),
        phrases=phrases_of(signature),
        related=related_to(signature, database),
    )
