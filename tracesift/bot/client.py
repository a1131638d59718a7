"""Requests to GitHub's REST API: redirects, paging, rate limits and retries.

PyGithub would not keep what docs/github-bot.md promises: it repeats a POST after a server error, which posts the
comment twice, does not wait out a 429 that has no `retry-after`, and does not follow a renamed repository's 307.
githubkit would add 56 MB of schemas to every run of the Action.
"""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import httpx

from tracesift.bot.errors import GitHubError, RefusedError, UncertainWriteError
from tracesift.version import __version__

USER_AGENT = f"tracesift/{__version__}"
API_VERSION = "2022-11-28"  # the one that github.com and every Enterprise Server accept
MAX_TRIES = 5
MAX_REDIRECTS = 5
MAX_WAIT_SECONDS = 16 * 60  # for one request, in all; fits the documented 1, 2, 4 and 8 minutes
_MAX_PAGES = 100
_WRITE_GAP_SECONDS = 1.0
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION, "User-Agent": USER_AGENT}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)

log = logging.getLogger(__name__)


class Timing(NamedTuple):
    sleep: Callable[[float], None] = time.sleep
    now: Callable[[], float] = time.time
    timeout: float = 20.0


class Credential(Protocol):
    rejected: str  # what to check after a 401

    def token(self) -> str | None: ...

    def renew(self) -> bool:
        """Forgets the token; True if the next one may fare better."""


def origin(url: httpx.URL) -> tuple[str, bytes, int | None]:
    return url.scheme, url.raw_host, url.port


class Client:
    """Sends one request at a time, as GitHub asks; not for use from several threads."""

    def __init__(self, api_url: str, timing: Timing) -> None:
        self.timing = timing
        self._api_url = api_url
        self._http = httpx.Client(headers=_HEADERS, timeout=timing.timeout)
        self._last_write = float("-inf")

    def close(self) -> None:
        self._http.close()

    def call(
        self, credential: Credential, method: str, path: str, body: object = None, *, repeatable: bool = True
    ) -> Any:
        """The reply's JSON. Without `repeatable`, raises UncertainWriteError where a retry might act twice."""
        return _json(self._request(credential, method, httpx.URL(self._api_url + path), body, repeatable))

    def items(self, credential: Credential, path: str) -> Iterator[Any]:
        url = httpx.URL(f"{self._api_url}{path}?per_page=100")
        for _ in range(_MAX_PAGES):
            response = self._request(credential, "GET", url, None, True)
            yield from _json(response)
            if "next" not in response.links:
                return
            url = self._within_api(response.url, response.links["next"]["url"])
        raise GitHubError(f"GET {path} has more than {_MAX_PAGES} pages")

    def _request(
        self, credential: Credential, method: str, url: httpx.URL, body: object, repeatable: bool
    ) -> httpx.Response:
        what = f"{method} {url.path}"
        waited, renewed = 0.0, False
        for attempt in range(MAX_TRIES):
            wait = 2.0**attempt
            try:
                response = self._send(credential, method, url, body)
            except httpx.RequestError as error:
                problem = f"{what} got no answer from {url.host} ({type(error).__name__})"
                if not repeatable and not isinstance(error, _NEVER_SENT):
                    raise UncertainWriteError(problem) from None
            else:
                if response.is_success:
                    return response
                status = response.status_code
                problem = f"GitHub answered {what} with {status} ({_message(response)})"
                if status >= 500:
                    if not repeatable:
                        raise UncertainWriteError(problem)
                    wait = _number(response, "retry-after") or wait
                elif _is_rate_limit(response):
                    wait = self._rate_limit_wait(response, attempt)
                elif status == 401 and not renewed and credential.renew():
                    renewed, wait = True, 0.0
                else:
                    raise RefusedError(f"{problem}: {credential.rejected}" if status == 401 else problem, status)
            if attempt == MAX_TRIES - 1:
                break
            waited += wait
            if waited > MAX_WAIT_SECONDS:
                raise GitHubError(f"{problem}; try again in {wait / 60:.0f} minutes")
            if wait:
                log.warning("%s; trying again in %.0f s", problem, wait)
                self.timing.sleep(wait)
        raise GitHubError(f"{problem}; gave up after {MAX_TRIES} tries")

    def _send(self, credential: Credential, method: str, url: httpx.URL, body: object) -> httpx.Response:
        token = credential.token()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Minting an App's token creates no content, so it is not spaced like the writes to a repository.
        writes = method != "GET" and "/repos/" in url.path
        if writes and (early := self._last_write + _WRITE_GAP_SECONDS - self.timing.now()) > 0:
            self.timing.sleep(min(early, _WRITE_GAP_SECONDS))
        try:
            # httpx's own redirects would turn a POST into a GET.
            for _ in range(MAX_REDIRECTS + 1):
                response = self._http.request(method, url, json=body, headers=headers)
                if not response.has_redirect_location:
                    return response
                url = self._within_api(url, response.headers["location"])
        finally:
            if writes:
                self._last_write = self.timing.now()
        raise GitHubError(f"{method} {url.path} was redirected more than {MAX_REDIRECTS} times")

    def _within_api(self, base: httpx.URL, link: str) -> httpx.URL:
        try:
            url = base.join(link)
        except (httpx.InvalidURL, ValueError):
            raise GitHubError(f"the answer to {base.path} points to an invalid address") from None
        if origin(url) != origin(httpx.URL(self._api_url)):
            raise GitHubError(
                f"the answer to {base.path} points away from GITHUB_API_URL; the token was not sent there"
            )
        return url

    def _rate_limit_wait(self, response: httpx.Response, attempt: int) -> float:
        if (seconds := _number(response, "retry-after")) is not None:
            return seconds
        reset = _number(response, "x-ratelimit-reset")
        if _number(response, "x-ratelimit-remaining") == 0 and reset is not None:
            return max(reset - self.timing.now(), 0) + 1
        return 60 * 2.0**attempt


def _is_rate_limit(response: httpx.Response) -> bool:
    if response.status_code != 403:
        return response.status_code == 429
    return (
        "retry-after" in response.headers
        or _number(response, "x-ratelimit-remaining") == 0
        or "rate limit" in _message(response).lower()
    )


def _number(response: httpx.Response, header: str) -> float | None:
    value = response.headers.get(header, "")
    return float(value) if value.isdecimal() else None


def _message(response: httpx.Response) -> str:
    try:
        message = str(response.json()["message"])
    except (ValueError, KeyError, TypeError):
        message = response.reason_phrase
    return " ".join(message.split())[:200]


def _json(response: httpx.Response) -> Any:
    if response.status_code == 204:
        return None
    try:
        return response.json()
    except ValueError:
        raise GitHubError(f"the answer to {response.url.path} is not JSON: is GITHUB_API_URL right?") from None
