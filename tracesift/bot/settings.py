"""The bot's configuration, which comes from the environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from tracesift.bot.errors import SettingsError
from tracesift.model.signature import Confidence

CONFIDENCES = ("low", "medium", "high")
MAX_LABEL_CHARS = 50


@dataclass(frozen=True)
class BotSettings:
    api_url: str
    server_url: str
    token: str | None = field(default=None, repr=False)
    app_id: str | None = None
    app_key: str | None = field(default=None, repr=False)
    login: str | None = None
    min_confidence: Confidence = "medium"
    labels: tuple[str, ...] = ()

    @property
    def has_credentials(self) -> bool:
        return bool(self.token or self.app_id)

    def require_credentials(self) -> None:
        if not self.has_credentials:
            raise SettingsError("the GitHub bot needs GITHUB_TOKEN, or TRACESIFT_APP_ID and TRACESIFT_APP_PRIVATE_KEY")


def read_settings(environ: Mapping[str, str]) -> BotSettings:
    # An Action's unset input arrives as an empty variable.
    values = {name: value.strip() for name, value in environ.items() if value.strip()}
    api_url = _base_url("GITHUB_API_URL", values.get("GITHUB_API_URL", "https://api.github.com"))
    server_url = _base_url("GITHUB_SERVER_URL", values.get("GITHUB_SERVER_URL") or _server_of(api_url))

    token = values.get("GITHUB_TOKEN")
    if token and not re.fullmatch(r"[!-~]+", token):
        raise SettingsError("GITHUB_TOKEN holds a space or another character that no token has")

    app_id, app_key = values.get("TRACESIFT_APP_ID"), values.get("TRACESIFT_APP_PRIVATE_KEY")
    if app_id and not app_key:
        raise SettingsError("TRACESIFT_APP_ID is set, but TRACESIFT_APP_PRIVATE_KEY is missing")
    if app_key and not app_id:
        raise SettingsError("TRACESIFT_APP_PRIVATE_KEY is set, but TRACESIFT_APP_ID is missing")

    confidence = values.get("TRACESIFT_MIN_CONFIDENCE", "medium")
    if confidence not in CONFIDENCES:
        raise SettingsError(f"the minimum confidence must be low, medium or high, not {confidence!r}")

    return BotSettings(
        api_url=api_url,
        server_url=server_url,
        token=token,
        app_id=app_id,
        app_key=_private_key(app_key) if app_key else None,
        login=values.get("TRACESIFT_BOT_LOGIN"),
        min_confidence=cast(Confidence, confidence),
        labels=_labels(values.get("TRACESIFT_LABELS", "")),
    )


def _base_url(variable: str, url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        valid = False
    if not valid:
        raise SettingsError(f"{variable} must be an http or https address, without a user name")
    return url.rstrip("/")


def _server_of(api_url: str) -> str:
    """api.HOST serves HOST, and so does HOST/api/v3."""
    parts = urlsplit(api_url)
    return f"{parts.scheme}://{parts.netloc.removeprefix('api.')}"


def _private_key(value: str) -> str:
    if "-----BEGIN" in value:
        return value.replace("\\n", "\n")
    try:
        return Path(value).read_text(encoding="ascii", errors="replace")
    except OSError as error:
        # The value stays out of the message: it may be a mangled key.
        raise SettingsError(
            f"TRACESIFT_APP_PRIVATE_KEY is neither a PEM key nor a readable file: {error.strerror}"
        ) from None


def _labels(text: str) -> tuple[str, ...]:
    labels = tuple(dict.fromkeys(label.strip() for label in re.split(r"[,\n]", text) if label.strip()))
    for label in labels:
        if len(label) > MAX_LABEL_CHARS:
            raise SettingsError(f"the label {label!r} is longer than GitHub's {MAX_LABEL_CHARS} characters")
    return labels
