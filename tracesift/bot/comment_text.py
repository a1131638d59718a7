"""The text of the bot's comment."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode

from tracesift.api import combine_reports
from tracesift.bot.posts import MARKER, SIGN_OFF, Post
from tracesift.bot.thread_analysis import ThreadAnalysis, Unread
from tracesift.clean.secrets import redact_text
from tracesift.report.markdown import render_markdown
from tracesift.report.markdown_escape import code_span

MAX_CHARS = 65_536
_MAX_LISTED = 10
_STATE_START, _STATE_END = "<!-- memo: ", " -->"
_NOTHING_FOUND = (
    "**No failure found.** This issue holds no log that shows an error or a hang. Paste the job's last output in a "
    "code block, or attach it as a `.log` file. For a job that hangs, run `tracesift capture PID --save capture.json` "
    "and attach that file, or paste the output of `py-spy dump --pid PID` for each rank."
)


class CommentState(NamedTuple):
    """What the next run must know. The bot keeps no other state, so it is hidden on the comment's second line."""

    labels: tuple[str, ...] = ()  # those that the bot added
    attachments: tuple[str, ...] = ()  # ids of those that the diagnosis rests on

    @classmethod
    def of(cls, comment: Post | None) -> "CommentState":
        line = comment.text.partition("\n")[2].partition("\n")[0] if comment else ""
        if not line.startswith(_STATE_START):
            return cls()
        fields = parse_qs(line.removeprefix(_STATE_START).removesuffix(_STATE_END))
        return cls(tuple(fields.get("labels", ())), tuple(fields.get("attachments", ())))


def compose(analysis: ThreadAnalysis, labels: Sequence[str] = ()) -> str:
    """Equal analyses give equal text, which is how an unchanged comment is left alone."""
    state = urlencode(CommentState(tuple(labels), analysis.attachments)._asdict(), doseq=True)
    head = MARKER + (f"\n{_STATE_START}{state}{_STATE_END}" if state else "")
    tail = "\n\n".join(filter(None, [_unread_section(analysis.unread), _footer(analysis.request)]))
    if analysis.reports:
        room = MAX_CHARS - len(f"{head}\n\n\n\n{tail}")
        middle = render_markdown(combine_reports(analysis.reports), max_chars=room).strip()
    else:
        middle = "" if analysis.unread else _NOTHING_FOUND
    return "\n\n".join(filter(None, [head, middle, tail]))


def request_link(request: Post) -> str:
    return "on request" if request.comment_id is None else f"[on request](#issuecomment-{request.comment_id})"


def _unread_section(unread: Sequence[Unread]) -> str:
    if not unread:
        return ""
    lines = ["**Not read**", ""]
    for item in unread[:_MAX_LISTED]:
        detail = f" ({_quoted(item.detail)})" if item.detail else ""
        lines.append(f"- {_quoted(item.name)}: {item.reason}{detail}.")
    if len(unread) > _MAX_LISTED:
        lines.append(f"- and {len(unread) - _MAX_LISTED} more.")
    return "\n".join([*lines, "", "If the log is there, paste its last few hundred lines in a code block."])


def _quoted(text: str) -> str:
    text = redact_text(text)
    return code_span(text if len(text) <= 200 else text[:199] + "…")


def _footer(request: Post | None) -> str:
    asked = f" {request_link(request)}" if request else ""
    return f"<sub>{SIGN_OFF}{asked}. This comment is updated as logs are added, edited or removed.</sub>"
