"""What every HTML page shares: the escaping, the base template, and inline assets under a strict policy.

A new page extends `base.html` and is rendered with `render_page("name.html", load_assets("base.css", ...), ...)`.
The policy allows no `style` attribute and no script but the inlined one.
"""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from tracesift.report import wording
from tracesift.report.places import frame_path, short_path
from tracesift.text.english import duration, number_ranges, plural, ranks_phrase
from tracesift.version import __version__

TEMPLATES = Path(__file__).with_name("templates")

_MAX_VALUE_CHARS = 2000
# Controls, lone surrogates, and the marks that reorder text: none may hide or disguise a log's words.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CODE_SPAN = re.compile(r"`([^`\n]+)`")


class Assets(NamedTuple):
    style: Markup
    script: Markup
    policy: str  # the Content-Security-Policy that allows just these two


def clip(text: str, limit: int) -> str:
    """Drops the middle, because an error is often glued to the end of a long line."""
    if len(text) <= limit + 40:
        return text
    return f"{text[: limit * 2 // 3]} [… {len(text) - limit:,} characters …] {text[limit * 2 // 3 - limit :]}"


def _printable(value: object) -> object:
    """Applied to every value that a template prints, so that no field can make a page large."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return _UNPRINTABLE.sub("\ufffd", clip(value, _MAX_VALUE_CHARS))
    return value


def _code(span: re.Match[str]) -> str:
    # A short command stays on one line; a long one must wrap to fit a phone.
    whole = len(span[1]) <= 24 and (" " in span[1] or "-" in span[1])
    return f'<code class="whole">{span[1]}</code>' if whole else f"<code>{span[1]}</code>"


def prose(text: str) -> Markup:
    """Escapes a sentence, and sets its `backtick` spans as code."""
    return Markup(_CODE_SPAN.sub(_code, str(escape(_printable(text)))))


def verbatim(text: str) -> Markup:
    """The whole of a text, for a text area."""
    return escape(text.encode(errors="replace").decode())


def is_web_address(text: str) -> bool:
    return text.lower().startswith(("https://", "http://"))


@cache
def environment(*extra_folders: Path) -> Environment:
    templates = Environment(
        loader=FileSystemLoader([*extra_folders, TEMPLATES]),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        clip=clip,
        prose=prose,
        verbatim=verbatim,
        plural=plural,
        duration=duration,
        ranges=number_ranges,
        ranks=ranks_phrase,
        short_path=short_path,
        frame_path=frame_path,
        thousands="{:,}".format,
    )
    templates.tests["web_address"] = is_web_address
    templates.globals.update(version=__version__, words=wording)
    return templates


@cache
def load_assets(*files: str | Path) -> Assets:
    """Joins .css and .js files, named within the templates folder or by an absolute path."""

    def joined(suffix: str) -> str:
        paths = [TEMPLATES / file for file in files]
        return "".join(path.read_text(encoding="utf-8") for path in paths if path.suffix == suffix)

    def allow(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'" if text else "'none'"

    style, script = joined(".css"), joined(".js")
    policy = (
        f"default-src 'none'; style-src {allow(style)}; script-src {allow(script)}; img-src data:;"
        " base-uri 'none'; form-action 'self'"
    )
    return Assets(Markup(style), Markup(script), policy)


def render_page(template: str, assets: Assets, **context: object) -> str:
    return environment().get_template(template).render(assets=assets, **context)
