"""The WSGI factory, with the headers and the error handling that every route gets."""

import atexit
import os
from collections.abc import Iterable
from pathlib import Path

from flask import Flask, Response, current_app, jsonify, request
from werkzeug.exceptions import HTTPException

from tracesift.errors import InputError, LimitError
from tracesift.pool import WorkerDiedError
from tracesift.web import api, catalogue, form, pages
from tracesift.web.service import Service
from tracesift.web.submission import MAX_LOG_BYTES, MEGABYTE, TOO_LARGE, MemoryRequest
from tracesift.web.workers import BusyError, CrashError, TimeLimitError, describe_crash

_CRASHED = (
    "tracesift failed on this log, through a fault of its own. Run `tracesift analyze` on the same log to see the"
    " error, and please report it."
)


def create_app(
    *,
    signatures: Iterable[str | os.PathLike[str]] = (),
    workers: int = 4,
    time_limit: float = 30.0,
    unpacked_bytes: int = 512 * MEGABYTE,
) -> Flask:
    """The paste form, the API and the catalogue.

    `signatures` are extra folders. `workers` analyses run at once, each in a process of its own and for at most
    `time_limit` seconds, on input that unpacks to at most `unpacked_bytes`.
    """
    app = Flask("tracesift.web", static_folder=None)
    app.request_class = MemoryRequest
    app.config["MAX_CONTENT_LENGTH"] = MAX_LOG_BYTES
    folders = tuple(Path(folder).absolute() for folder in signatures)
    service = app.extensions["tracesift"] = Service(folders, unpacked_bytes, workers, time_limit)
    app.register_blueprint(form.routes)
    app.register_blueprint(api.routes)
    app.register_blueprint(catalogue.routes)
    app.add_url_rule("/healthz", "healthz", lambda: Response("ok\n", mimetype="text/plain"))
    app.register_error_handler(Exception, _answer_error)
    app.after_request(_add_headers)
    if os.environ.get("TRACESIFT_WEBHOOK_SECRET"):
        from tracesift.bot.webhook import install

        service.on_close.callback(install(app, analyze=service.analyze).close)
    atexit.register(service.close)
    return app


def _add_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = f"{pages.assets().policy}; frame-ancestors 'none'"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    if request.method == "POST":
        response.headers["Cache-Control"] = "no-store"
    return response


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.code or 500, TOO_LARGE if error.code == 413 else error.description or error.name
    if isinstance(error, BusyError):
        return 503, str(error)
    if isinstance(error, LimitError) and not isinstance(error, TimeLimitError):
        return 413, str(error)
    if isinstance(error, InputError):
        return 422, str(error)
    # Flask would log the exception's message, which can quote the paste.
    current_app.logger.error("%s", error if isinstance(error, CrashError | WorkerDiedError) else describe_crash(error))
    return 500, _CRASHED


def _answer_error(error: Exception) -> Response:
    status, message = _explain(error)
    if request.path.startswith(("/api/", "/github/")):
        response = jsonify(error=message)
    elif request.path == "/":
        response = form.form_page(problem=message)
    else:
        response = pages.page("error.html", status=status, message=message)
    response.status_code = status
    if isinstance(error, HTTPException):
        response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
    if status == 503:
        response.headers["Retry-After"] = "10"
    return response
