import gzip
import io
import zipfile

import flask
import httpx
import pytest
from support.github_logs import DEVICE_ASSERT, OUT_OF_MEMORY, fenced
from support.github_standin import REPOSITORY

from tracesift.bot import attachments, thread_analysis
from tracesift.bot.attachments import find_attachments, is_allowed
from tracesift.bot.errors import GitHubError
from tracesift.bot.settings import read_settings


def zipped(text):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("run/output.txt", text)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "folder"),
    [
        ("fit.log", OUT_OF_MEMORY, "user-attachments"),
        ("fit.txt", OUT_OF_MEMORY, REPOSITORY),
        ("fit.log.gz", gzip.compress(OUT_OF_MEMORY.encode()), "user-attachments"),
        ("fit.zip", zipped(OUT_OF_MEMORY), "user-attachments"),
    ],
    ids=["log", "older address", "gzip", "zip"],
)
def test_an_attached_log_is_diagnosed(github, sync, name, data, folder):
    github.body = f"See {github.attach(name, data, folder=folder)}."
    sync()
    [comment] = github.comments_by()
    assert "cuda-out-of-memory" in comment
    assert name in comment
    assert github.count("GET", "^/store/") == 1


def test_files_of_one_name_are_told_apart(github, sync):
    github.body = github.attach("fit.log", OUT_OF_MEMORY)
    github.comment(github.attach("fit.log", DEVICE_ASSERT))
    sync()
    assert f"attachment {max(github.files)}/fit.log" in github.comments_by()[0]


def test_a_redirect_to_another_host_is_not_followed(github, sync, other_site):
    github.body = github.attach("fit.log", OUT_OF_MEMORY)
    github.fault("GET", "^/store/", lambda: flask.redirect(f"{other_site.url}/fit.log"))
    sync()
    assert other_site.requests == []
    assert "`fit.log`: it redirects to a host that is not GitHub's" in github.comments_by()[0]


def test_only_logs_that_the_author_attached_are_fetched(github, sync, other_site):
    github.body = "\n".join(
        [
            f"[log]({other_site.url}/user-attachments/files/1/fit.log)",
            f"![curve]({github.url}/user-attachments/assets/0f0f)",
            github.attach("paper.pdf", "%PDF"),
            fenced(f"downloading {github.attach('labels.txt', OUT_OF_MEMORY)}\n"),
        ]
    )
    assert sync() == "nothing to say"
    assert other_site.requests == []
    assert github.count("GET", "^(?!/api/)") == 0


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda: flask.Response("", 404), "the repository is private"),
        (lambda: flask.Response("<form>Sign in</form>", mimetype="text/html"), "the repository is private"),
        (lambda: flask.Response("", 500), "GitHub answered 500"),
        (lambda: flask.redirect(flask.request.path), "too many times"),
        (lambda: flask.Response((b"step\n" * 2**16 for _ in range(8)), mimetype="text/plain"), "larger than 1 MB"),
    ],
    ids=["private", "sign-in page", "outage", "loop", "too large"],
)
def test_a_log_that_cannot_be_fetched_is_named(github, sync, monkeypatch, answer, reason):
    monkeypatch.setattr(attachments, "MAX_FILE_BYTES", 2**20)
    github.body = github.attach("fit.log", OUT_OF_MEMORY)
    github.fault("GET", "/files/", answer, times=99)
    assert sync() == "posted"
    [comment] = github.comments_by()
    assert "`fit.log`" in comment
    assert reason in comment
    assert "paste" in comment


def test_a_download_that_trickles_is_cut_off(github, sync):
    github.body = github.attach("fit.log", OUT_OF_MEMORY)
    github.fault("GET", "^/store/", lambda: github.sleep(61), times=99)
    sync()
    assert "took too long" in github.comments_by()[0]


def test_another_kind_of_file_is_named_only_beside_a_diagnosis(github, sync):
    github.body = github.attach("repro.zip", b"")
    github.files.clear()
    assert sync() == "nothing to say"
    github.comment(fenced(OUT_OF_MEMORY))
    sync()
    assert "`repro.zip`" in github.comments_by()[0]


def test_a_file_that_is_no_log_does_not_hide_the_rest(github, sync):
    github.body = fenced(OUT_OF_MEMORY) + github.attach("weights.log", bytes(range(256)) * 40)
    sync()
    [comment] = github.comments_by()
    assert "cuda-out-of-memory" in comment
    assert "weights.log" in comment


def test_an_outage_is_retried_and_erases_no_diagnosis(github, sync):
    github.body = github.attach("fit.log", OUT_OF_MEMORY)
    github.fault("GET", "/files/", lambda: flask.Response("", 503), times=2)
    sync()
    github.fault("GET", "/files/", lambda: flask.Response("", 503), times=99)
    with pytest.raises(GitHubError, match="left as it was"):
        sync()
    assert "cuda-out-of-memory" in github.comments_by()[0]


@pytest.mark.parametrize(("limit", "value"), [("MAX_ATTACHMENTS", 1), ("MAX_DOWNLOAD_BYTES", 100)])
def test_downloads_are_bounded_and_the_rest_are_named(github, sync, monkeypatch, limit, value):
    monkeypatch.setattr(thread_analysis, limit, value)
    github.body = github.attach("first.log", OUT_OF_MEMORY) + github.attach("second.log", DEVICE_ASSERT)
    sync()
    assert github.count("GET", "^/store/") == 1
    assert "`second.log`: only an issue's first" in github.comments_by()[0]


# The tests below name GitHub's real hosts to pure functions, and send nothing.


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://github.com/user-attachments/files/1/a.log", True),
        ("https://GitHub.com:443/a", True),
        ("https://objects.githubusercontent.com/a?X-Amz-Signature=1", True),
        ("https://github-production-repository-file-5c1aeb.s3.amazonaws.com/a", True),
        ("http://github.com/a", False),
        ("https://github.com:8443/a", False),
        ("https://github.com.example/a", False),
        ("https://github.com@site.example/a", False),
        ("https://name:word@github.com/a", False),
        ("https://raw.githubusercontent.com/a", False),
        ("https://bucket.s3.amazonaws.com/a", False),
        ("file:///a.log", False),
    ],
)
def test_allowed_hosts(url, allowed):
    assert is_allowed(httpx.URL(url), "https://github.com") is allowed
    assert not is_allowed(httpx.URL(url), "https://git.example")


@pytest.mark.parametrize(
    ("environment", "server"),
    [
        ({}, "https://github.com"),
        ({"GITHUB_API_URL": "https://git.example/api/v3/"}, "https://git.example"),
        ({"GITHUB_API_URL": "https://api.team.example", "GITHUB_SERVER_URL": ""}, "https://team.example"),
    ],
)
def test_the_attachment_host_follows_the_api(environment, server):
    assert read_settings(environment).server_url == server


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("[a](URL/run.1.log)", "run.1.log"),
        ("It is at URL/run.log.", "run.log"),
        ('<a href="URL/my%20run(2).TXT">a</a>', "my run(2).TXT"),
        ("~~~\n```\n~~~\n[a](URL/run.log) and [again](URL/run.log)", "run.log"),
    ],
)
def test_link_forms(text, name):
    text = text.replace("URL", "https://git.example/user-attachments/files/31")
    assert [found.name for found in find_attachments(text, "https://git.example")] == [name]
