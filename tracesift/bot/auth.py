"""Who the bot is to GitHub: the holder of a token, or a GitHub App."""

from contextlib import suppress
from datetime import datetime
from typing import Protocol

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from tracesift.bot.client import Client, Credential
from tracesift.bot.errors import RefusedError, SettingsError
from tracesift.bot.events import IssueEvent
from tracesift.bot.settings import BotSettings

_RENEW_EARLY_SECONDS = 300


class GitHubAccount(Protocol):
    grant: str  # how to give this kind of account the right to comment

    def credential(self, event: IssueEvent) -> Credential: ...

    def find_login(self) -> str: ...


def open_account(settings: BotSettings, client: Client) -> GitHubAccount:
    if settings.app_id and settings.app_key:
        return App(client, settings.app_id, settings.app_key)
    return TokenAccount(client, settings.token)


class TokenAccount:
    """A workflow's token or a personal one. With none, a public repository can still be read."""

    rejected = "GITHUB_TOKEN is wrong or has expired"
    grant = (
        "grant `issues: write` under `permissions:` in the workflow, "
        'or "Issues: Read and write" on this repository to a personal token'
    )

    def __init__(self, client: Client, token: str | None) -> None:
        self._client = client
        self._token = token
        if token is None:
            self.grant = "set GITHUB_TOKEN to a token that may read it"

    def token(self) -> str | None:
        return self._token

    def renew(self) -> bool:
        return False

    def credential(self, event: IssueEvent) -> Credential:
        return self

    def find_login(self) -> str:
        if self._token:
            try:
                return str(self._client.call(self, "GET", "/user")["login"])
            except RefusedError as error:
                # Only a person's token may ask who it is.
                if error.status not in (403, 404):
                    raise
        return "github-actions[bot]"


class App:
    """Its own token, a JWT, is good only for asking about the App and for minting its installations' tokens."""

    rejected = "check TRACESIFT_APP_ID, TRACESIFT_APP_PRIVATE_KEY and this machine's clock"
    grant = 'grant the App "Issues: Read and write", and accept the change where it is installed'

    def __init__(self, client: Client, app_id: str, key: str) -> None:
        self._client = client
        self._app_id = app_id
        self._key = jwt.Key.load(_rsa_key(key), "RS256")
        self._installations: dict[int, Installation] = {}

    def token(self) -> str:
        # Both ends allow for a minute of difference between our clock and GitHub's.
        now = int(self._client.timing.now())
        return jwt.encode({"iat": now - 60, "exp": now + 540, "iss": self._app_id}, self._key, algorithm="RS256")

    def renew(self) -> bool:
        return False

    def credential(self, event: IssueEvent) -> Credential:
        number = event.installation or self._find_installation(event.issue.repository)
        return self._installations.setdefault(number, Installation(self._client, self, number))

    def find_login(self) -> str:
        return f"{self._client.call(self, 'GET', '/app')['slug']}[bot]"

    def _find_installation(self, repository: str) -> int:
        try:
            return int(self._client.call(self, "GET", f"/repos/{repository}/installation")["id"])
        except RefusedError as error:
            if error.status == 404:
                raise SettingsError(f"the App is not installed on {repository}") from None
            raise


class Installation:
    rejected = "the App's installation may have been suspended or removed"

    def __init__(self, client: Client, app: App, number: int) -> None:
        self._client = client
        self._app = app
        self._number = number
        self._token = ""
        self._expires = 0.0

    def token(self) -> str:
        if self._client.timing.now() > self._expires - _RENEW_EARLY_SECONDS:
            reply = self._client.call(self._app, "POST", f"/app/installations/{self._number}/access_tokens")
            self._token = reply["token"]
            self._expires = datetime.fromisoformat(reply["expires_at"]).timestamp()
        return self._token

    def renew(self) -> bool:
        self._expires = 0.0
        return True


def _rsa_key(pem: str) -> RSAPrivateKey:
    with suppress(ValueError, TypeError):
        key = load_pem_private_key(pem.encode(), password=None)
        if isinstance(key, RSAPrivateKey):
            return key
    raise SettingsError("TRACESIFT_APP_PRIVATE_KEY is not an RSA private key in PEM form, without a passphrase")
