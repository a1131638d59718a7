"""The routes that analyze: the form, its samples and the API."""

from functools import partial

from flask import Blueprint, Response, abort, current_app, g, request, url_for
from markupsafe import Markup

from tracesift.web.pages import page
from tracesift.web.samples import offered_samples
from tracesift.web.service import service_of
from tracesift.web.submission import MAX_LOG_BYTES, MEGABYTE, Submission, read_submission

MAX_ECHO_BYTES = 8 * MEGABYTE

routes = Blueprint("form", __name__)


@routes.get("/")
def show() -> Response:
    name = request.args.get("sample")
    if name is None:
        return form_page()
    sample = offered_samples().get(name) or abort(404, "There is no sample of that name.")
    data = sample.path.read_bytes()
    g.paste = data
    return _report_page(Submission(files=((name, data),)), uploaded=False)


@routes.post("/")
def submit() -> Response:
    submission = read_submission(request)
    g.paste = submission.paste  # an error's page gives it back too
    return _report_page(submission, uploaded=bool(submission.files))


@routes.post("/api/analyze")
def api() -> Response:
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


def form_page(problem: str | None = None) -> Response:
    return page("form.html", problem=problem, samples=offered_samples().values(), **_form_context())


def _report_page(submission: Submission, *, uploaded: bool) -> Response:
    service = service_of(current_app)
    report = service.workers.run(partial(service.analyzer.page, submission.logs, url_for("catalogue.search")))
    return page(
        "result.html",
        title=report.title,
        body=Markup(report.body),
        download=Markup(report.download),
        uploaded=uploaded,
        **_form_context(),
    )


def _form_context() -> dict[str, object]:
    service = service_of(current_app)
    paste: bytes = g.get("paste", b"")
    fits = len(paste) <= MAX_ECHO_BYTES
    return {
        "paste": paste.decode(errors="replace") if fits else "",
        "paste_dropped": not fits,
        "max_echo_mb": MAX_ECHO_BYTES // MEGABYTE,
        "max_bytes": MAX_LOG_BYTES,
        "max_mb": MAX_LOG_BYTES // MEGABYTE,
        "unpacked_mb": f"{service.unpacked_bytes / MEGABYTE:,.6g}",
        "seconds": f"{service.workers.time_limit:g}",
    }
