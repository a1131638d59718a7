"""`tracesift serve` as a process, and the WSGI factory under other servers."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
import textwrap

import pytest
from support.server import multipart, running_server

from tracesift import NamedInput
from tracesift.web import create_app, workers
from tracesift.web.service import service_of

SIGNATURE = """
format = 1
id = "stale-mount"
title = "A <b>mount</b> went stale"
explanation = "The server replaced an open file."
sources = ["javascript:alert(1)", "https://example.org/mounts"]
[[message]]
text = "mount went stale"
[[advice]]
kind = "fix"
text = "Copy the data to local disk."
[[example]]
log = "OSError: mount went stale"
[[near_miss]]
log = "mounted"
"""


def python(source):
    return [sys.executable, "-u", "-c", textwrap.dedent(source)]


@pytest.fixture
def make_app(monkeypatch):
    monkeypatch.delenv("TRACESIFT_WEBHOOK_SECRET", raising=False)
    apps = []

    def make(**options):
        apps.append(create_app(**options))
        return apps[-1]

    yield make
    for app in apps:
        service_of(app).close()


def test_a_port_in_use_is_one_line(server):
    command = [sys.executable, "-m", "tracesift", "serve", "--port", str(server.port)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1 and f"{server.port}: Address already in use" in result.stderr


def test_a_users_signatures_are_used_and_only_web_sources_are_links(tmp_path):
    (tmp_path / "storage").mkdir()
    (tmp_path / "storage" / "stale-mount.toml").write_text(SIGNATURE)
    with running_server("--signatures", tmp_path) as server:
        report = server.request("POST", "/", *multipart(b"OSError: mount went stale\n")).text
        entry = server.request("GET", "/signatures/stale-mount").text
    for page in (report, entry):
        assert "A &lt;b&gt;mount&lt;/b&gt; went stale" in page
        assert 'href="https://example.org/mounts"' in page
        assert "javascript:alert(1)" in page and 'href="javascript' not in page


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_stopping_drains_the_webhook_while_the_workers_still_run(stop):
    command = python("""
        import signal, sys, types
        from tracesift import NamedInput
        from tracesift.cli import main

        def install(app, analyze):
            drain = lambda: print("drained", analyze([NamedInput("a", b"RuntimeError: CUDA out of memory.")]).diagnosis.id)
            return types.SimpleNamespace(close=drain)

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background test run inherits "ignore"
        sys.modules["tracesift.bot.webhook"] = types.SimpleNamespace(install=install)
        sys.argv[1:] = ["serve", "--port", "0"]
        main()
    """)
    with running_server(command=command, env={"TRACESIFT_WEBHOOK_SECRET": "s"}) as server:
        assert server.request("GET", "/healthz").status == 200
        os.killpg(server.process.pid, stop)
        assert server.process.wait(60) == 0
        assert server.stop() == "drained cuda-out-of-memory\n"


def test_nothing_of_a_paste_reaches_the_disk_or_the_output(sample):
    command = python("""
        import os, sys, tempfile
        from tracesift.cli import main

        def watch(event, arguments):
            if event == "open" and not isinstance(arguments[0], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR):
                print("wrote", arguments[0])

        sys.dont_write_bytecode = True
        tempfile.gettempdir()  # it probes with a file, to find a place for the workers' socket
        sys.addaudithook(watch)
        sys.argv[1:] = ["serve", "--port", "0"]
        main()
    """)
    log = b"step 1 of a private run\n" * 100_000 + sample("cuda-oom")
    with running_server(command=command) as server:
        assert server.request("POST", "/", *multipart(log, [("private.log", log)])).status == 200
        assert server.request("POST", "/api/analyze", log).status == 200
        assert server.request("POST", "/api/analyze", b"\x89PNG\r\n\x1a\n\0\0private").status == 422
        assert server.stop() == ""


def test_a_crash_is_logged_without_its_message(make_app, monkeypatch, caplog):
    app = make_app()
    monkeypatch.setattr(service_of(app).workers, "run", lambda job: int(job.args[0][0][1]))
    response = app.test_client().post("/", data={"log": "private words"})
    assert response.status_code == 500
    assert "private words</textarea>" in response.text
    assert "ValueError" in caplog.text and "private" not in caplog.text


def test_another_server_under_a_sub_path(sample):
    command = python("""
        from wsgiref.simple_server import make_server
        from werkzeug.exceptions import NotFound
        from werkzeug.middleware.dispatcher import DispatcherMiddleware
        from tracesift.web import create_app

        server = make_server("127.0.0.1", 0, DispatcherMiddleware(NotFound(), {"/tools/sift": create_app()}))
        print(f"http://127.0.0.1:{server.server_port}")
        server.serve_forever()
    """)
    with running_server(command=command) as server:
        pages = [server.request("POST", "/tools/sift/", *multipart(sample("cuda-oom")))]
        pages += [
            server.request("GET", f"/tools/sift/{path}") for path in ("", "signatures", "signatures/cuda-out-of-memory")
        ]
    assert [page.status for page in pages] == [200] * 4
    local = [link for page in pages for link in re.findall(r'(?:href|action)="(/[^"]*)"', page.text)]
    assert "/tools/sift/signatures/cuda-out-of-memory" in local
    assert all(link.startswith("/tools/sift/") for link in local)


def test_the_unpacked_size_is_capped(make_app):
    client = make_app(unpacked_bytes=1 << 20).test_client()
    response = client.post("/api/analyze", data=gzip.compress(b"step 1\n" * 1_000_000))
    assert response.status_code == 413
    assert "unpack" in response.json["error"]
    assert "1 MB once unpacked" in client.get("/").text


def test_the_time_limit_answers_and_keeps_the_paste(make_app, sample):
    client = make_app(time_limit=0.001).test_client()
    log = sample("loader-hang") * 200
    response = client.post("/api/analyze", data=log)
    assert response.status_code == 422 and "0.001 seconds" in json.loads(response.text)["error"]
    response = client.post("/", data={"log": log.decode() + "the end"})
    assert "0.001 seconds" in response.text and "the end</textarea>" in response.text


def test_a_busy_server_says_when_to_retry(make_app, monkeypatch):
    monkeypatch.setattr(workers, "MAX_WAITING", -1)  # no room at all
    response = make_app(workers=1).test_client().post("/api/analyze", data=b"step 1")
    assert (response.status_code, response.headers["Retry-After"]) == (503, "10")


def test_the_webhooks_analyzer_takes_bytes_and_files(make_app, tmp_path, sample):
    (tmp_path / "log").write_bytes(sample("cuda-oom"))
    with (tmp_path / "log").open("rb") as file:
        report = service_of(make_app()).analyze([NamedInput("body", b"see the file"), NamedInput("job.log", file)])
    assert report.diagnosis.id == "cuda-out-of-memory"
    assert [source.name for source in report.sources] == ["body", "job.log"]
