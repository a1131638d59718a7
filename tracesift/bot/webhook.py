"""POST /github/webhook: verifies a delivery, queues it and answers at once."""

import atexit
import hmac
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING
from urllib.parse import parse_qs

import flask

from tracesift.bot import require_extra
from tracesift.bot.errors import EventError, SettingsError
from tracesift.bot.event_queue import EventQueue
from tracesift.bot.events import Ignored, parse_event
from tracesift.bot.settings import read_settings
from tracesift.model.report import Report

if TYPE_CHECKING:
    from tracesift import NamedInput

_MAX_PAYLOAD_BYTES = 25 * 2**20  # GitHub sends nothing larger


def install(app: flask.Flask, analyze: Callable[[Sequence["NamedInput"]], Report]) -> EventQueue:
    """Adds the route, configured from the environment. Closing the result drains the queue."""
    require_extra()
    from tracesift.bot.handler import Bot

    secret = os.environ.get("TRACESIFT_WEBHOOK_SECRET")
    if not secret:
        raise SettingsError("the webhook needs TRACESIFT_WEBHOOK_SECRET")
    settings = read_settings(os.environ)
    settings.require_credentials()
    queue = EventQueue(Bot(settings, analyze).handle)
    add_route(app, os.fsencode(secret), queue)
    atexit.register(queue.close)
    return queue


def add_route(app: flask.Flask, secret: bytes, queue: EventQueue) -> None:
    @app.post("/github/webhook")
    def github_webhook() -> flask.Response:
        request = flask.request
        request.max_content_length = _MAX_PAYLOAD_BYTES
        signature = request.headers.get("X-Hub-Signature-256")
        if not signature or not is_signed(secret, request.get_data(), signature):
            return _answer(401, "The signature is missing or wrong: is the webhook's secret the server's?")

        name = request.headers.get("X-GitHub-Event", "")
        if name == "ping":
            return _answer(200, "pong")
        try:
            event = parse_event(name, _payload(request))
        except EventError as error:
            return _answer(400, f"Refused: {error}.")
        if isinstance(event, Ignored):
            return _answer(200, f"Ignored: {event.reason}.")
        # Handling is idempotent, so delivery ids need no memory: a redelivery finishes whatever was left undone.
        if not queue.submit(event):
            return _answer(503, f"Busy. Redeliver this, or run `tracesift bot --issue {event.issue}`.")
        return _answer(202, "Queued.")


def is_signed(secret: bytes, body: bytes, signature: str) -> bool:
    expected = "sha256=" + hmac.new(secret, body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def _payload(request: flask.Request) -> bytes | str:
    body = request.get_data()
    if request.mimetype == "application/x-www-form-urlencoded":
        return parse_qs(body.decode(errors="replace")).get("payload", [body])[0]
    return body


def _answer(status: int, text: str) -> flask.Response:
    return flask.Response(text + "\n", status, mimetype="text/plain")
