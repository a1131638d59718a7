"""The routes, over HTTP, on the real server."""

import base64
import gzip
import html
import json
import re
import socket
import subprocess
import sys
from urllib.parse import urlencode

import pytest
from support.server import multipart

from tracesift.model.signature import PLACEHOLDER
from tracesift.resources import data_folder
from tracesift.signatures import load_database
from tracesift.web.submission import MAX_LOG_BYTES

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 20
CHATTER = b"[12:00:01] step=41/900 | lr=0.001 | tokens/s=5120 | sample: 'caf\xc3\xa9 & 100%'\n"


def padded(log, size):
    filler = size - len(log) - 1
    return CHATTER * (filler // len(CHATTER)) + b"." * (filler % len(CHATTER)) + b"\n" + log


def paste_box(page):
    return html.unescape(re.search(r'<textarea id="log"[^>]*>\n(.*?)</textarea>', page, re.S)[1])


def test_healthz(server):
    reply = server.request("GET", "/healthz")
    assert (reply.status, reply.text) == (200, "ok\n")


@pytest.mark.parametrize("path", ["/", "/?sample=loader-hang.log", "/signatures", "/nothing"])
def test_every_page_has_a_strict_policy_and_the_privacy_promise(server, path):
    reply = server.request("GET", path)
    policy = reply.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert "keeps and logs nothing" in reply.text


def test_a_paste_comes_back_with_its_report(server, sample):
    log = b"\n</textarea> & &amp;\n" + sample("cuda-oom").replace(b"\r\n", b"\n")
    reply = server.request("POST", "/", *multipart(log.replace(b"\n", b"\r\n"), [("", b"")]))
    assert reply.status == 200
    assert 'href="/signatures/cuda-out-of-memory"' in reply.text
    assert paste_box(reply.text).replace("␍", "\r") == log.decode()
    assert reply.headers["Cache-Control"] == "no-store"


def test_the_saved_file_is_the_command_lines_and_masks_secrets(server, sample, tmp_path):
    token = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3o"
    log = sample("cuda-oom") + f"RuntimeError: bad token {token}\n".encode()
    (tmp_path / "job.log").write_bytes(log)
    page = server.request("POST", "/", *multipart(files=[("job.log", log)])).text
    saved = base64.b64decode(re.search(r'base64,([^"]+)" download', page)[1]).decode()
    command = [sys.executable, "-m", "tracesift", "analyze", "job.log", "--format", "html"]
    assert saved.strip() == subprocess.check_output(command, cwd=tmp_path, encoding="utf-8").strip()
    assert token not in page + saved


def test_every_offered_sample_gives_a_report(server):
    links = re.findall(r'href="(/\?sample=[^"]+)"', server.request("GET", "/").text)
    assert len(links) >= 4
    for link in links:
        reply = server.request("GET", link)
        assert reply.status == 200 and 'class="outcome' in reply.text, link


@pytest.mark.parametrize("name", ["../pyproject.toml", "expected.toml", ""])
def test_only_listed_samples_are_served(server, name):
    assert server.request("GET", "/?" + urlencode({"sample": name})).status == 404


def test_the_api_returns_the_command_lines_json(server, sample):
    command = [sys.executable, "-m", "tracesift", "analyze", "rank-failure.log", "--format", "json"]
    expected = json.loads(subprocess.check_output(command, cwd=data_folder("samples")))
    reply = server.request("POST", "/api/analyze", *multipart(files=[("rank-failure.log", sample("rank-failure"))]))
    assert reply.headers["Content-Type"] == "application/json"
    assert json.loads(reply.text) == expected


@pytest.mark.parametrize(
    "encode",
    [
        pytest.param(lambda log: (log, {}), id="raw"),
        pytest.param(lambda log: (log, FORM), id="curl-data-binary"),
        pytest.param(lambda log: (iter([log[:99], log[99:]]), {}), id="chunked"),
        pytest.param(lambda log: (gzip.compress(log), FORM), id="gzip"),
        pytest.param(lambda log: (log.decode().encode("utf-16"), {}), id="utf-16"),
        pytest.param(lambda log: (urlencode({"other": 1, "log": log}), FORM), id="form"),
        pytest.param(multipart, id="field"),
        pytest.param(lambda log: multipart(b"step 1\n", [("a.log", b"step 2\n"), ("b.log", log)]), id="several"),
    ],
)
def test_the_api_takes_a_log_however_it_is_sent(server, sample, encode):
    reply = server.request("POST", "/api/analyze", *encode(sample("cuda-oom")))
    assert json.loads(reply.text)["diagnosis"]["id"] == "cuda-out-of-memory"


@pytest.mark.parametrize(("query", "headers"), [("?format=markdown", {}), ("", {"Accept": "text/markdown"})])
def test_markdown_on_request(server, sample, query, headers):
    reply = server.request("POST", "/api/analyze" + query, sample("cuda-oom"), headers)
    assert reply.headers["Content-Type"] == "text/markdown; charset=utf-8"
    assert "`cuda-out-of-memory`" in reply.text


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/api/analyze", b"", 400, "no log"),
        ("POST", "/api/analyze", b" \n\n", 400, "no log"),
        ("POST", "/api/analyze", PNG, 422, "image"),
        ("POST", "/api/analyze?format=pdf", b"x", 400, "markdown"),
        ("GET", "/api/analyze", None, 405, "not allowed"),
        ("GET", "/api/other", None, 404, "not found"),
        ("POST", "/github/webhook", b"{}", 404, "not found"),
    ],
    ids=["empty", "blank", "binary", "format", "method", "route", "no-webhook"],
)
def test_api_errors_are_json(server, method, path, body, status, words):
    reply = server.request(method, path, body)
    assert reply.status == status
    assert words in json.loads(reply.text)["error"]


@pytest.mark.parametrize(
    ("request_parts", "status", "words"),
    [
        (multipart(b"", [("", b"")]), 400, "no log"),
        (multipart(b"", [("job.log", b"")]), 400, "file is empty"),
        (multipart(b"", [("plot.png", PNG)]), 422, "plot.png"),
        ((b"broken", {"Content-Type": "multipart/form-data"}), 400, "no log"),
        ((b"other=1", FORM), 400, "no log"),
    ],
)
def test_the_form_comes_back_with_a_helpful_message(server, request_parts, status, words):
    reply = server.request("POST", "/", *request_parts)
    assert reply.status == status
    assert words in re.search(r'<p class="notice problem".*', reply.text)[0]
    assert paste_box(reply.text) == ""


def test_a_long_url_encoded_paste_is_decoded_exactly(server):
    log = "é+% é\n" * 40_000
    assert paste_box(server.request("POST", "/", urlencode({"log": log}), FORM).text) == log


@pytest.mark.parametrize(
    "encode",
    [
        pytest.param(lambda log: multipart(log.replace(b"\n", b"\r\n")), id="paste"),
        pytest.param(lambda log: multipart(b"", [("big.log", log)]), id="upload"),
        pytest.param(
            lambda log: (b"log=" + log.replace(b"%", b"%25").replace(b"&", b"%26").replace(b"\n", b"%0A"), FORM),
            id="form",
        ),
    ],
)
def test_32_mb_work_and_the_page_stays_small(server, sample, encode):
    reply = server.request("POST", "/", *encode(padded(sample("cuda-oom"), MAX_LOG_BYTES)))
    assert reply.status == 200 and "cuda-out-of-memory" in reply.text
    assert len(reply.text) < 500_000


@pytest.mark.parametrize("size", [MAX_LOG_BYTES + 1, 2 * MAX_LOG_BYTES])
def test_a_client_that_sends_too_much_still_gets_the_answer(server, size):
    log = b"x" * size
    for body in (log, iter([log])):
        reply = server.request("POST", "/api/analyze", body)
        assert reply.status == 413 and "32 MB" in json.loads(reply.text)["error"]
    reply = server.request("POST", "/", *multipart(files=[("big.log", log)]))
    assert reply.status == 413 and "Compress it" in reply.text


def test_a_huge_body_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as client:
        client.sendall(f"POST /api/analyze HTTP/1.1\r\nHost: x\r\nContent-Length: {50 << 30}\r\n\r\n".encode())
        with client.makefile("rb") as stream:
            assert stream.read().startswith(b"HTTP/1.1 413")


def test_every_signature_has_a_page_in_plain_words(server):
    links = re.findall(r'href="(/signatures/[^"]+)"', server.request("GET", "/signatures").text)
    assert len(links) == len(load_database())
    for link in links:
        reply = server.request("GET", link)
        advice = "".join(re.findall(r'<section class="advice">.*?</section>', reply.text, re.S))
        assert reply.status == 200 and not PLACEHOLDER.search(advice), link
        assert not re.search(r"<h3>[^<]*(?:\w\|\w|\.[*+]|\\|\(\?)", advice), link
    assert server.request("GET", "/signatures/no-such-id").status == 404
