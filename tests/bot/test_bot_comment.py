"""The whole comment, rendered by cmark-gfm: a log's text stays text."""

import re
from html.parser import HTMLParser
from urllib.parse import quote

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from support.github_logs import OUT_OF_MEMORY, fenced

from tracesift.bot.comment_text import MAX_CHARS
from tracesift.bot.posts import MARKER, SIGN_OFF
from tracesift.resources import data_folder

# Each holds "canary", which may be rendered only as code.
HOSTILE = [
    "@canary and @org/canary",
    "canary #31 GH-31 org/canary#31 https://site.example/org/canary/issues/31",
    "![canary](https://site.example/a.png) [canary](https://site.example) www.canary.example",
    "<img src=canary onerror=x> <a href=canary> </details></code></pre><h1>canary</h1>",
    "` @canary `` @canary ``` @canary ```` @canary `",
    "~~~ | @canary | **canary** __canary__ &#64;canary \\` @canary",
    f"{MARKER} --> @canary <!-- memo: labels=canary --> <!--",
    "canary\r```\r@canary\u2028```\u2028@canary\x0b\x0c\x85\x1b[31m@canary",
]
FENCE_BREAKERS = "\n```\n@canary\n````````\n@canary\n~~~\n\n# canary\n</details>\n\n[canary]: https://site.example\n"


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.prose, self.code, self.comments, self.tags, self.links = "", "", [], set(), []
        self.open = []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        if tag not in ("br", "hr", "img"):
            self.open.append(tag)

    def handle_endtag(self, tag):
        if tag not in ("br", "hr", "img"):
            assert self.open.pop() == tag

    def handle_data(self, data):
        if "code" in self.open:
            self.code += data
        else:
            self.prose += data
        if SIGN_OFF in data:
            assert self.open == ["p", "sub"]

    def handle_comment(self, data):
        self.comments.append(data)


def assert_inert(comment):
    page = Rendered(comment)
    assert "canary" in page.code
    assert "canary" not in " ".join([page.prose, *page.links, *page.comments])
    assert not re.search(r"@\w|#\d", page.prose)
    assert not page.tags & {"img", "script", "h1"}
    assert page.open == []
    assert SIGN_OFF in page.prose
    assert comment.startswith(MARKER)


def traceback(path="/srv/birds/fit.py", function="fit", code="step()", exception="ValueError", message="no"):
    return f'Traceback (most recent call last):\n  File "{path}", line 5, in {function}\n    {code}\n{exception}: {message}\n'


PLACES = {
    "message": lambda text: traceback(message=text + FENCE_BREAKERS),
    "path": lambda text: traceback(path=f"/srv/canary/{text}.py"),
    "function": lambda text: traceback(function=text, message="canary"),
    "source line": lambda text: traceback(code=text, message="canary"),
    "evidence": lambda text: OUT_OF_MEMORY.replace("is free.", f"is free. {text}").replace("fit.py", "canary.py"),
    "capture": lambda text: traceback(exception="ModuleNotFoundError", message=f"No module named '{text}' canary"),
    "process name": lambda text: f"Process {text}:\n{traceback(message='canary')}",
    "thread name": lambda text: f"Exception in thread {text}:\n{traceback(message='canary')}",
    "checkpoint": lambda text: f"Saving checkpoint to /srv/{text.replace(' ', '')}.pt\n{traceback(message='canary')}",
    "launcher": lambda text: re.sub(
        r"(host +: ).*", lambda match: match[1] + text, (data_folder("samples") / "rank-failure.log").read_text()
    ).replace("train.py", "@canary.py"),
    "lua": lambda text: f"luajit: canary.lua:3: {text}\nstack traceback:\n\t{text}.lua:3: in function '{text}'\n",
}


@pytest.mark.parametrize("place", PLACES)
def test_log_text_stays_text(github, make_bot, issue_event, place):
    bot = make_bot()
    github.comment("/tracesift", "maintainer", "OWNER")
    for text in HOSTILE:
        github.body = PLACES[place](text)
        assert_inert(bot.preview(issue_event))


@pytest.mark.parametrize("data", [OUT_OF_MEMORY, bytes(range(256)) * 40, None], ids=["read", "binary", "not fetched"])
def test_attachment_names_stay_text(github, make_bot, issue_event, data):
    bot = make_bot()
    for text in [*HOSTILE, FENCE_BREAKERS]:
        name = quote(text.replace("/", "_"), safe="") + ".log"
        github.body = "My log: " + github.attach(name, data or "")
        if data is None:
            github.files.clear()
        assert_inert(bot.preview(issue_event))


def test_the_check_itself_sees_live_markdown():
    with pytest.raises(AssertionError):
        assert_inert(f"{MARKER}\n\n`canary` @canary\n\n<sub>{SIGN_OFF}</sub>")


def test_secrets_are_masked(github, sync):
    secrets = ["ghp_" + "a1B2" * 9, "hf_" + "cD3e" * 9, "ghs_4321_" + "eyJhbGci.eyJp-c3M_iOi.c2ln" * 8]
    github.body = fenced(OUT_OF_MEMORY.replace("is free.", "is free. " + " ".join(secrets)))
    github.body += f"[log]({github.url}/user-attachments/files/1/{secrets[0]}.log)"
    sync()
    [comment] = github.comments_by()
    assert "cuda-out-of-memory" in comment
    assert not re.search("a1B2a1B2|cD3ecD3e|c3M_iOi", comment)


def test_a_huge_thread_fits_in_one_comment(github, sync):
    for post in range(30):
        frames = "".join(
            f'  File "/srv/{"🐦" * 60}/canary{post}.py", line {line}, in {"deep_" * 20}{post}_{line}\n    {"`" * 90}x\n'
            for line in range(60)
        )
        github.comment(f"Traceback (most recent call last):\n{frames}birds.Error{post}: {'@canary ' * 400}\n")
    github.body = "\n".join(f"{github.url}/user-attachments/files/{n}/{'%60' * 250}.log" for n in range(40))
    github.comment("/tracesift", "maintainer", "OWNER")
    assert sync() == "posted"
    [comment] = github.comments_by()
    assert len(comment) <= MAX_CHARS
    assert "and 30 more" in comment
    assert_inert(comment)


@pytest.mark.parametrize("data", [OUT_OF_MEMORY, bytes(range(256)) * 40], ids=["read", "binary"])
def test_a_secret_in_a_files_name_is_masked(github, sync, data):
    github.body = "My log: " + github.attach(f"run-hf_{'cD3e' * 9}.log", data)
    assert sync() == "posted"
    assert "cD3ecD3e" not in github.comments_by()[0]
