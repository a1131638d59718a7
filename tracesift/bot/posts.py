"""An issue's thread, and what the Markdown of a post says to the bot."""

import re
from collections.abc import Container, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

MARKER = "<!-- tracesift -->"
SIGN_OFF = "Diagnosed by tracesift"

_REPOSITORY = re.compile(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_FENCE = re.compile(r"[ \t>]*+(`{3,}+|~{3,}+)(.*)")
_COMMAND = re.compile(r" {0,3}/tracesift(\s|$)", re.IGNORECASE)


class IssueRef(NamedTuple):
    repository: str  # OWNER/REPO
    number: int

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"

    @classmethod
    def parse(cls, text: str) -> "IssueRef | None":
        repository, _, number = text.partition("#")
        if _REPOSITORY.fullmatch(repository) and re.fullmatch(r"[1-9][0-9]{0,17}", number):
            return cls(repository, int(number))
        return None


class Post(NamedTuple):
    """An issue's body, or one comment."""

    comment_id: int | None  # None for the body
    text: str
    author: str  # empty for a deleted account
    by_bot: bool = False
    by_collaborator: bool = False

    @classmethod
    def from_json(cls, data: Mapping[str, Any], *, is_comment: bool) -> "Post":
        user = data.get("user") or {}
        return cls(
            comment_id=int(data["id"]) if is_comment else None,
            text=(data.get("body") or "").replace("\r\n", "\n"),
            author=user.get("login") or "",
            by_bot=is_bot(user),
            by_collaborator=data.get("author_association") in ("OWNER", "MEMBER", "COLLABORATOR"),
        )

    @property
    def name(self) -> str:
        return "issue body" if self.comment_id is None else f"comment {self.comment_id}"

    @property
    def marked(self) -> bool:
        """Looks like the bot's comment. Anyone can paste the marker, so the author must be checked too."""
        return self.comment_id is not None and self.text.startswith(MARKER)

    @property
    def has_command(self) -> bool:
        return any(_COMMAND.match(line) for line in unfenced_lines(self.text))


class IssueThread(NamedTuple):
    posts: tuple[Post, ...]  # the body, then the comments, oldest first
    labels: frozenset[str] = frozenset()  # case-folded, as GitHub compares them


def is_bot(user: Mapping[str, Any]) -> bool:
    return user.get("type") == "Bot" or (user.get("login") or "").endswith("[bot]")


def unfenced_lines(text: str) -> Iterator[str]:
    """What the author wrote, as opposed to pasted: an address or a command inside a fence is only log text."""
    opening = ""
    for line in text.split("\n"):
        fence = _FENCE.match(line)
        if opening:
            if fence and fence[1].startswith(opening) and not fence[2].strip():
                opening = ""
        elif fence and "`" not in fence[2]:
            opening = fence[1]
        else:
            yield line


def bare_line(line: str) -> str:
    return line.lstrip("> \t").rstrip()


def without_quoted_replies(text: str, earlier_lines: Container[str]) -> str:
    """Blanks quotes of the bot or of earlier posts, which are no new runs. Line numbers stay as they are."""
    kept: list[str] = []
    for quoted, group in groupby(text.split("\n"), key=lambda line: line.startswith(">")):
        lines = list(group)
        repeats = quoted and (
            any(MARKER in line or SIGN_OFF in line for line in lines)
            or all(bare in earlier_lines for bare in map(bare_line, lines) if bare)
        )
        kept += [""] * len(lines) if repeats else lines
    return "\n".join(kept)
