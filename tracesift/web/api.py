"""The route that returns a report as JSON or Markdown."""

from functools import partial

from flask import Blueprint, Response, abort, current_app, request

from tracesift.web.service import service_of
from tracesift.web.submission import read_submission

routes = Blueprint("api", __name__)


@routes.post("/api/analyze")
def analyze() -> Response:
    preferred = request.accept_mimetypes.best_match(["application/json", "text/markdown"])
    wanted = request.args.get("format", "markdown" if preferred == "text/markdown" else "json")
    service = service_of(current_app)
    if wanted == "json":
        render, mimetype = service.analyzer.json, "application/json"
    elif wanted == "markdown":
        render, mimetype = service.analyzer.markdown, "text/markdown"
    else:
        abort(400, "The format must be `json` or `markdown`.")
    text = service.workers.run(partial(render, read_submission(request).logs))
    return Response(text.encode(errors="replace"), mimetype=mimetype)
