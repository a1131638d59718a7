import json
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from support.github_standin import APP_ID, ISSUE, REPOSITORY, LoopbackServer, StandIn

import tracesift
from tracesift.bot.client import Timing
from tracesift.bot.events import IssueEvent
from tracesift.bot.handler import Bot
from tracesift.bot.posts import IssueRef
from tracesift.bot.settings import read_settings


@pytest.fixture
def github(monkeypatch):
    """The stand-in, with the environment pointed at it and at nothing else."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "TRACESIFT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with closing(StandIn()) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
    assert server.violations == []


@pytest.fixture
def other_site():
    with closing(LoopbackServer()) as server:
        yield server


@pytest.fixture(scope="session")
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@pytest.fixture
def as_app(github, app_key, monkeypatch):
    github.app_public_key = app_key.public_key()
    pem = app_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    ).decode()
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("TRACESIFT_APP_ID", APP_ID)
    monkeypatch.setenv("TRACESIFT_APP_PRIVATE_KEY", pem)
    return pem


@pytest.fixture
def make_bot(github):
    """A bot in this process, on the stand-in's clock, so that its waits cost nothing."""
    with ExitStack() as stack:

        def make(timeout=20, **environment):
            settings = read_settings(os.environ | environment)
            timing = Timing(github.sleep, github.now, timeout)
            return stack.enter_context(closing(Bot(settings, lambda inputs: tracesift.analyze(*inputs), timing)))

        yield make


@pytest.fixture
def issue_event():
    return IssueEvent(IssueRef.parse(ISSUE))


@pytest.fixture
def sync(make_bot, issue_event):
    """One run of a fresh bot over the issue."""
    return lambda event=issue_event, **options: make_bot(**options).handle(event)


@pytest.fixture
def executable():
    return str(Path(sys.executable).with_name("tracesift"))


@pytest.fixture
def workflow(github, tmp_path, monkeypatch):
    """Sets the variables that a runner sets for an event."""

    def start(name, payload):
        path = tmp_path / "event.json"
        path.write_text(json.dumps(payload))
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(path))
        monkeypatch.setenv("GITHUB_EVENT_NAME", name)
        monkeypatch.setenv("GITHUB_REPOSITORY", REPOSITORY)

    return start


@pytest.fixture
def command(github, executable):
    return lambda *arguments: subprocess.run(
        [executable, "bot", *arguments], capture_output=True, text=True, timeout=120
    )
