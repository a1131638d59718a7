"""Decides which of GitHub's events concern the bot."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from tracesift.bot.errors import EventError
from tracesift.bot.posts import IssueRef, Post, is_bot

_ACTIONS = {"issues": ("opened", "edited"), "issue_comment": ("created", "edited", "deleted")}


class IssueEvent(NamedTuple):
    """A reason to look at an issue. Deliveries come late and out of order, so the thread itself is read afresh."""

    issue: IssueRef
    installation: int | None = None
    posts: tuple[Post, ...] = ()  # those in the payload; the last one is the event's subject
    may_post: bool = True  # False: correct the bot's comment if there is one, but start none


class Ignored(NamedTuple):
    reason: str


def parse_event(name: str, payload: bytes | str, default_repository: str = "") -> IssueEvent | Ignored:
    if name not in _ACTIONS:
        return Ignored("not an event about an issue")
    try:
        data = json.loads(payload)
    except (ValueError, RecursionError):
        raise EventError("the event is not JSON") from None
    try:
        return _interpret(name, data, default_repository)
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        raise EventError(f"the payload is not that of an {name} event") from None


def _interpret(name: str, data: Mapping[str, Any], default_repository: str) -> IssueEvent | Ignored:
    action = data["action"]
    if action not in _ACTIONS[name]:
        return Ignored("no text was added, edited or deleted")
    issue = data["issue"]
    if issue.get("pull_request"):
        return Ignored("a pull request")
    if name == "issues" and action == "edited" and "changes" in data and "body" not in data["changes"]:
        return Ignored("the body did not change")

    posts = [Post.from_json(issue, is_comment=False)]
    if name == "issue_comment":
        posts.append(Post.from_json(data["comment"], is_comment=True))
    sent_by_bot = is_bot(data.get("sender") or {})
    if posts[-1].by_bot or (sent_by_bot and action in ("opened", "created")):
        return Ignored("written by a bot")

    repository = (data.get("repository") or {}).get("full_name") or default_repository
    reference = IssueRef.parse(f"{repository}#{issue['number']}")
    if reference is None:
        raise EventError("the event names no valid repository and issue number")
    installation = (data.get("installation") or {}).get("id")
    return IssueEvent(
        reference,
        installation=int(installation) if installation else None,
        posts=tuple(posts),
        # A moderation bot that scrubs a log must still take the diagnosis with it.
        may_post=action != "deleted" and not sent_by_bot,
    )
