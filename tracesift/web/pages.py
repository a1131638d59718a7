"""Renders the site's pages. They inline one stylesheet and one script, so one policy fits them all."""

from pathlib import Path

from flask import Response, url_for

from tracesift.report.html import REPORT_ASSETS
from tracesift.report.html.page import Assets, environment, load_assets

_TEMPLATES = Path(__file__).resolve().with_name("templates")
_ASSETS = _TEMPLATES.with_name("assets")


def assets() -> Assets:
    # Our scripts go first: they put back a stored report, which the report's own script must then find.
    scripts = [_ASSETS / name for name in ("storage.js", "files.js", "form.js", "search.js")]
    return load_assets(*scripts, *REPORT_ASSETS, _ASSETS / "form.css", _ASSETS / "catalogue.css")


def page(template: str, **context: object) -> Response:
    context.update(assets=assets(), url_for=url_for, home=url_for("form.show"))
    return Response(environment(_TEMPLATES).get_template(template).render(context), mimetype="text/html")
