"""The routes of the form: its page, its samples and its reports."""

from functools import partial

from flask import Blueprint, Response, abort, current_app, g, request, url_for
from markupsafe import Markup

from tracesift.web.analyzer import Logs
from tracesift.web.pages import page
from tracesift.web.samples import offered_samples
from tracesift.web.service import service_of
from tracesift.web.submission import MAX_FILES, MAX_LOG_BYTES, MEGABYTE, RETURN_MARK, Submission, read_submission

MAX_ECHO_BYTES = 8 * MEGABYTE

routes = Blueprint("form", __name__)


@routes.get("/")
def show() -> Response:
    name = request.args.get("sample")
    if name is None:
        g.submission = Submission(request.args.get("q", "").encode(errors="replace"))  # from the catalogue's search
        return form_page()
    sample = offered_samples().get(name) or abort(404, "There is no sample of that name.")
    data = sample.path.read_bytes()
    g.submission = Submission(data, sample=name)
    return _report_page([(name, data)])


@routes.post("/")
def submit() -> Response:
    submission = read_submission(request)
    sample = offered_samples().get(submission.sample)
    if sample is None or _in_text_area(sample.path.read_bytes()) != _in_text_area(submission.paste):
        submission = submission._replace(sample="")
    elif submission.files:  # a sample is no part of the visitor's job
        submission = Submission(files=submission.files)
    g.submission = submission  # an error's page gives it back too
    return _report_page([(submission.sample, submission.paste)] if submission.sample else submission.logs)


def form_page(problem: str | None = None) -> Response:
    return page("form.html", problem=problem, samples=offered_samples().values(), **_form_context())


def _report_page(logs: Logs) -> Response:
    service = service_of(current_app)
    report = service.workers.run(partial(service.analyzer.page, logs, url_for("catalogue.search")))
    return page(
        "result.html",
        title=report.title,
        body=Markup(report.body),
        download=Markup(report.download),
        file_name=report.file_name,
        **_form_context(),
    )


def _in_text_area(paste: bytes) -> tuple[str, bool]:
    """The text, and whether its CRs are marked. They are not if the mark could be taken for the log's own."""
    text = "\n".join(line.rstrip("\r") for line in paste.decode(errors="replace").split("\n"))
    marked = "\r" in text and RETURN_MARK not in text
    return text.replace("\r", RETURN_MARK) if marked else text, marked


def _form_context() -> dict[str, object]:
    service = service_of(current_app)
    submission: Submission = g.get("submission", Submission())
    fits = len(submission.paste) <= MAX_ECHO_BYTES
    paste, returns_marked = _in_text_area(submission.paste if fits else b"")
    return {
        "method": request.method,
        "paste": paste,
        "paste_dropped": not fits,
        "returns_marked": returns_marked,
        "sample": submission.sample,
        "uploaded": bool(submission.files),
        "max_echo_mb": MAX_ECHO_BYTES // MEGABYTE,
        "max_bytes": MAX_LOG_BYTES,
        "max_files": MAX_FILES,
        "max_mb": MAX_LOG_BYTES // MEGABYTE,
        "unpacked_mb": f"{service.unpacked_bytes / MEGABYTE:,.6g}",
        "seconds": f"{service.workers.time_limit:g}",
    }
