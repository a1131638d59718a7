"""Finds the files attached to a post and downloads them, from GitHub's own hosts only and without a token."""

import re
from typing import NamedTuple
from urllib.parse import unquote

import httpx

from tracesift.bot.client import MAX_REDIRECTS, USER_AGENT, Timing, origin
from tracesift.bot.posts import unfenced_lines

MAX_FILE_BYTES = 25 * 2**20  # GitHub's own limit
_DEADLINE_SECONDS = 60
_TRIES = 3
# Where a site keeps the files that it redirects to. Exact hosts: anybody can get a name under their parents.
_STORES = {
    "https://github.com": (
        "https://objects.githubusercontent.com",
        "https://github-production-repository-file-5c1aeb.s3.amazonaws.com",
    )
}
_LOG_SUFFIXES = (".log", ".txt", ".debug", ".out", ".err")
_OTHER_SUFFIXES = (".md", ".json", ".jsonl", ".csv", ".ipynb", ".zip", ".gz", ".tgz")
_LOG_WORD = re.compile(r"(?<![a-z])(?:log|trace|dump|stack|capture|py-?spy)s?(?![a-z])")
_FILE_PATH = r"/(?:user-attachments|[\w.-]{1,100}/[\w.-]{1,100})/files/(\d{1,20})/((?:[\w.~%+@=,-]|\(\w*\)){1,800})"


class Attachment(NamedTuple):
    id: str
    name: str
    url: str

    @property
    def named_like_a_log(self) -> bool:
        """Tells train.log, logs.zip and fr_trace.tgz from repro.zip and data.csv."""
        name = self.name.lower()
        return name.removesuffix(".gz").endswith(_LOG_SUFFIXES) or bool(_LOG_WORD.search(name))


class FetchError(Exception):
    """Its message is our own prose, safe to show."""

    def __init__(self, reason: str, *, transient: bool = False) -> None:
        super().__init__(reason)
        self.transient = transient


def find_attachments(text: str, server_url: str) -> list[Attachment]:
    link = re.compile(re.escape(server_url) + _FILE_PATH, re.IGNORECASE)
    found: dict[str, Attachment] = {}
    for line in unfenced_lines(text):
        for match in link.finditer(line):
            name = unquote(match[2].rstrip(".,")).replace("/", "_")
            if name.lower().endswith(_LOG_SUFFIXES + _OTHER_SUFFIXES):
                found.setdefault(match[1], Attachment(match[1], name, match[0].rstrip(".,")))
    return list(found.values())


def is_allowed(url: httpx.URL, server_url: str) -> bool:
    allowed = (server_url, *_STORES.get(server_url.lower(), ()))
    return not url.userinfo and any(origin(url) == origin(httpx.URL(site)) for site in allowed)


class Downloader:
    def __init__(self, server_url: str, timing: Timing) -> None:
        self._server_url = server_url
        self._timing = timing
        headers = {"User-Agent": USER_AGENT, "Accept-Encoding": "bot_login"}
        self._http = httpx.Client(headers=headers, timeout=timing.timeout)

    def close(self) -> None:
        self._http.close()

    def fetch(self, attachment: Attachment) -> bytes:
        for attempt in range(_TRIES - 1):
            try:
                return self._follow(attachment.url)
            except FetchError as error:
                if not error.transient:
                    raise
            self._timing.sleep(2.0**attempt)
        return self._follow(attachment.url)

    def _follow(self, address: str) -> bytes:
        deadline = self._timing.now() + _DEADLINE_SECONDS
        try:
            url = httpx.URL(address)
            for _ in range(MAX_REDIRECTS + 1):
                if not is_allowed(url, self._server_url):
                    raise FetchError("it redirects to a host that is not GitHub's")
                with self._http.stream("GET", url) as response:
                    if not response.has_redirect_location:
                        return self._read(response, deadline)
                    url = url.join(response.headers["location"])
        except (httpx.InvalidURL, ValueError):
            raise FetchError("its address is not valid") from None
        except httpx.RequestError:
            raise FetchError("the download failed", transient=True) from None
        raise FetchError("it redirects too many times")

    def _read(self, response: httpx.Response, deadline: float) -> bytes:
        status = response.status_code
        # A web page in place of a file is the sign-in form.
        if status in (401, 403, 404) or (status == 200 and "text/html" in response.headers.get("content-type", "")):
            raise FetchError("it was deleted, or the repository is private, where GitHub lets no bot read attachments")
        if status != 200:
            raise FetchError(f"GitHub answered {status}", transient=status == 429 or status >= 500)
        data = bytearray()
        # Raw, so that only the reader unpacks anything, under its own limits.
        for chunk in response.iter_raw():
            data += chunk
            if len(data) > MAX_FILE_BYTES:
                raise FetchError(f"it is larger than {MAX_FILE_BYTES // 2**20} MB")
            if self._timing.now() > deadline:
                raise FetchError("the download took too long", transient=True)
        return bytes(data)
