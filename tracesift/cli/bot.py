"""`tracesift bot`: answers one GitHub event, or one existing issue."""

import logging
import os
import secrets
from contextlib import closing
from pathlib import Path

import click

from tracesift.bot import require_extra
from tracesift.bot.errors import SettingsError
from tracesift.bot.events import Ignored, IssueEvent, parse_event
from tracesift.bot.posts import IssueRef
from tracesift.bot.settings import CONFIDENCES, read_settings
from tracesift.cli.options import signatures_option

_MAX_UNPACKED_BYTES = 1 << 30  # of one post's attachments


@click.command("bot")
@click.option("--issue", metavar="OWNER/REPO#N", help="Handle this issue instead of a workflow's event.")
@click.option("--dry-run", is_flag=True, help="Print the comment and change nothing.")
@click.option(
    "--min-confidence", type=click.Choice(CONFIDENCES), help="Stay silent below this confidence.  [default: medium]"
)
@click.option("--labels", metavar="A,B", help="Add these labels to a diagnosed issue; {id} is the signature's id.")
@signatures_option
def command(
    issue: str | None, dry_run: bool, min_confidence: str | None, labels: str | None, signatures: tuple[Path, ...]
) -> None:
    """Comment on a GitHub issue with a diagnosis of its logs.

    In a workflow it reads GITHUB_EVENT_PATH, GITHUB_EVENT_NAME, GITHUB_REPOSITORY, GITHUB_API_URL and GITHUB_TOKEN.
    """
    require_extra()
    from tracesift import analyze
    from tracesift.bot.handler import Bot
    from tracesift.model.limits import Limits
    from tracesift.signatures import load_database

    flags = {"TRACESIFT_MIN_CONFIDENCE": min_confidence, "TRACESIFT_LABELS": labels}
    settings = read_settings({**os.environ, **{name: value for name, value in flags.items() if value is not None}})
    event = _workflow_event() if issue is None else _named_issue(issue)
    if isinstance(event, Ignored):
        click.echo(f"Ignored: {event.reason}.", err=True)
        return
    if not dry_run:
        settings.require_credentials()
    load_database(signatures)  # a broken signature folder should fail the first run, not the first one with a log

    logging.basicConfig(format="%(message)s")
    limits = Limits(unpacked_bytes=_MAX_UNPACKED_BYTES)
    with closing(Bot(settings, lambda inputs: analyze(*inputs, signatures=signatures, limits=limits))) as bot:
        if not dry_run:
            click.echo(f"{event.issue}: {bot.handle(event)}", err=True)
        elif (comment := bot.preview(event)) is None:
            reason = f"no known failure at {settings.min_confidence} confidence or above, and nothing to untangle"
            click.echo(f"{event.issue}: nothing to say: {reason}", err=True)
        else:
            click.echo(_inert(comment))


def _named_issue(text: str) -> IssueEvent:
    reference = IssueRef.parse(text)
    if reference is None:
        raise SettingsError(f"--issue takes OWNER/REPO#N, not {text!r}")
    return IssueEvent(reference)


def _workflow_event() -> IssueEvent | Ignored:
    if missing := [name for name in ("GITHUB_EVENT_PATH", "GITHUB_EVENT_NAME") if not os.environ.get(name)]:
        raise SettingsError(f"{' and '.join(missing)} not set: outside a workflow, pass --issue OWNER/REPO#N")
    path = Path(os.environ["GITHUB_EVENT_PATH"])
    try:
        payload = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"GITHUB_EVENT_PATH: cannot read {path}: {error.strerror}") from None
    return parse_event(os.environ["GITHUB_EVENT_NAME"], payload, os.environ.get("GITHUB_REPOSITORY", ""))


def _inert(text: str) -> str:
    """An Actions runner obeys printed lines that start with `::`, unless it is told to stop."""
    if not os.environ.get("GITHUB_ACTIONS"):
        return text
    word = secrets.token_hex(16)
    return f"::stop-commands::{word}\n{text}\n::{word}::"
