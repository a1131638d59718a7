import json
import os
import re
import signal
import subprocess
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlencode

import flask
import httpx
import pytest
from githubkit.webhooks import sign
from support.github_logs import OUT_OF_MEMORY, fenced
from support.github_standin import APP_BOT, INSTALLATION, ISSUE, error

import tracesift
from tracesift.bot.errors import SettingsError
from tracesift.bot.event_queue import EventQueue
from tracesift.bot.webhook import add_route, install, is_signed
from tracesift.errors import LimitError

SECRET = "a test secret"


def signed(name, body, secret=SECRET):
    return {
        "X-GitHub-Event": name,
        "X-GitHub-Delivery": "always the same",
        "X-Hub-Signature-256": sign(secret, body.encode()),
        "Content-Type": "application/json",
    }


def deliver(app, body, name="issues", **headers):
    return app.test_client().post("/github/webhook", data=body, headers=signed(name, body) | headers).status_code


@pytest.fixture
def opened(github):
    github.body = fenced(OUT_OF_MEMORY)
    return json.dumps(github.event("issues", "opened", installation={"id": INSTALLATION}))


@pytest.fixture
def hook(github, monkeypatch):
    monkeypatch.setenv("TRACESIFT_WEBHOOK_SECRET", SECRET)
    app = flask.Flask(__name__)
    with closing(install(app, lambda inputs: tracesift.analyze(*inputs))) as queue:
        yield app, queue


@contextmanager
def serving(executable):
    with subprocess.Popen([executable, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, re.search(r"http://\S+/", server.stdout.readline())[0] + "github/webhook"
        finally:
            server.terminate()


def test_githubs_test_vector():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert is_signed(b"It's a Secret to Everybody", b"Hello, World!", signature)
    assert not is_signed(b"It's a Secret to Everybody", b"Hello, World!\n", signature)


def test_the_server_answers_first_and_drains_its_queue_at_shutdown(github, as_app, opened, executable, monkeypatch):
    monkeypatch.setenv("TRACESIFT_WEBHOOK_SECRET", SECRET)
    stopping = threading.Event()
    github.fault("POST", "/access_tokens", lambda: stopping.wait(60))
    with serving(executable) as (server, url):
        statuses = [
            httpx.post(url, content=opened, headers=signed("issues", opened, secret)).status_code
            for secret in ("wrong", SECRET, SECRET)
        ]
        assert statuses == [401, 202, 202]
        assert github.comments == {}
        server.send_signal(signal.SIGTERM)
        stopping.set()
        assert server.wait(60) == 0
    [comment] = github.comments_by(APP_BOT)
    assert "cuda-out-of-memory" in comment
    assert github.count("GET", "/issues/12$") == 3  # the first delivery reads twice, the redelivery once


def test_without_a_secret_there_is_no_route(opened, executable):
    with serving(executable) as (_, url):
        assert httpx.post(url, content=opened, headers=signed("issues", opened)).status_code == 404


@pytest.mark.parametrize("missing", ["TRACESIFT_WEBHOOK_SECRET", "GITHUB_TOKEN"])
def test_what_is_missing_is_named_at_start(github, monkeypatch, missing):
    monkeypatch.setenv("TRACESIFT_WEBHOOK_SECRET", SECRET)
    monkeypatch.delenv(missing)
    with pytest.raises(SettingsError, match=missing):
        install(flask.Flask(__name__), tracesift.analyze)


@pytest.mark.parametrize("signature", ["", "sha256=" + "0" * 64, "sha256=é", sign(SECRET, b"{", "sha1")])
def test_the_signature_is_checked_before_parsing(github, hook, opened, signature):
    app, queue = hook
    for body in ("{", opened):
        assert deliver(app, body, **{"X-Hub-Signature-256": signature}) == 401
    queue.close()
    assert github.requests == []


def test_answers_to_deliveries_that_need_no_work(github, hook):
    app, queue = hook
    assert deliver(app, '{"zen": "Be brief."}', "ping") == 200
    assert deliver(app, "{}", "push") == 200
    assert deliver(app, "{") == deliver(app, "[]") == 400
    queue.close()
    assert github.requests == []


def test_a_form_encoded_delivery_with_a_token(github, hook, opened):
    app, queue = hook
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert deliver(app, urlencode({"payload": opened}), **form) == 202
    queue.close()
    assert len(github.comments_by()) == 1


def test_a_redelivery_makes_up_for_a_failure(github, hook, opened, caplog):
    app, queue = hook
    github.fault("POST", "", lambda: error(403, "Resource not accessible by integration"))
    assert [deliver(app, opened), deliver(app, opened)] == [202, 202]
    queue.close()
    assert f"tracesift bot --issue {ISSUE}" in caplog.text
    assert len(github.comments_by()) == 1


def test_a_post_past_the_time_limit_does_not_hide_the_others(github, opened, monkeypatch):
    def analyze(inputs):
        if inputs[0].name != "issue body":
            raise LimitError("stopped at the time limit")
        return tracesift.analyze(*inputs)

    slow = github.comment("A very slow log")
    monkeypatch.setenv("TRACESIFT_WEBHOOK_SECRET", SECRET)
    app = flask.Flask(__name__)
    with closing(install(app, analyze)):
        deliver(app, opened)
    [comment] = github.comments_by()
    assert "cuda-out-of-memory" in comment
    assert f"`comment {slow}`: it could not be analyzed" in comment


def test_a_full_or_closed_queue_refuses(opened):
    handled, released = [], threading.Event()
    queue = EventQueue(lambda event: released.wait(30) and handled.append(event), capacity=2)
    app = flask.Flask(__name__)
    add_route(app, os.fsencode(SECRET), queue)
    assert [deliver(app, opened) for _ in range(3)] == [202, 202, 503]
    released.set()
    queue.close()
    assert len(handled) == 2
    assert deliver(app, opened) == 503


def test_shutdown_names_what_it_could_not_finish(issue_event, caplog):
    released = threading.Event()
    queue = EventQueue(lambda event: released.wait(30), drain_seconds=0.01)
    queue.submit(issue_event)
    queue.close()
    released.set()
    assert f"not finished at shutdown; catch up with `tracesift bot --issue {ISSUE}`" in caplog.text
