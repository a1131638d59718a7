"""Credentials that only the lines above give away: private keys, wrapped settings, and rich's and loguru's locals."""

from collections.abc import Iterator

from tracesift.clean.rows import Row, compiled
from tracesift.clean.secrets.known import known_spans
from tracesift.clean.secrets.names import announces_a_secret, is_secret_name, name_spans
from tracesift.clean.secrets.values import Span, random_tokens

_KEY_START = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BODY = r"(?<!\S)[A-Za-z0-9+/=]{16,}(?=[\s│]*$)|(?<!\S)[A-Za-z0-9+/]{2,}=+\s*$"
_NEXT_VALUE = r"""[\s│|]*+(?:value: )?["']?"""
_DRAWN_VALUE = r"[ │|]*+(?P<corner>└|->) "
_RICH_LOCAL = r"\s*[│|] [│|] "


def private_key_spans(rows: list[Row]) -> Iterator[tuple[Row, Span]]:
    inside: set[object] = set()
    for row in rows:
        text = row.text
        if "PRIVATE KEY" in text and (start := compiled(_KEY_START).search(text)):
            end = text.rfind("-----END", start.end())
            if text[start.end() :].strip():
                yield row, (start.end(), end if end >= 0 else len(text))
            if end < 0:
                inside.add(row.stream)
        elif row.stream in inside and text.strip():
            if "-----END" in text:
                inside.discard(row.stream)
            elif body := compiled(_KEY_BODY).search(text):
                yield row, body.span()


def next_line_spans(rows: list[Row], worded: set[str]) -> Iterator[tuple[Row, Span]]:
    """A long random value that starts the line after its name. Only the texts in `worded` can be names."""
    announcing = {text for text in worded if announces_a_secret(text) or _is_env_entry(text)}
    if not announcing:
        return
    waiting: set[object] = set()
    for row in rows:
        if row.stream in waiting and (margin := compiled(_NEXT_VALUE).match(row.text)):
            waiting.discard(row.stream)
            yield from ((row, span) for span in random_tokens(row.text) if span[0] == margin.end())
        if row.text in announcing:
            waiting.add(row.stream)


def local_value_spans(rows: list[Row]) -> Iterator[tuple[Row, Span]]:
    """A key is passed on under any name, so among locals a long random value is masked unless it could be a hash."""
    source: dict[object, str] = {}
    for row in rows:
        text = row.text
        if drawn := compiled(_DRAWN_VALUE).match(text):
            name = _name_at(source.get(row.stream, ""), drawn.start("corner"))
            if name is None:
                continue
            if is_secret_name(name):
                shift = drawn.end() - len(name) - 1
                setting = f"{name}={text[drawn.end() :]}"
                spans = (*name_spans(setting), *known_spans(setting))
                yield from ((row, (start + shift, end + shift)) for start, end in spans if start > len(name))
        elif not compiled(_RICH_LOCAL).match(text):
            if text.strip(" │|"):
                source[row.stream] = text
            continue
        for start, end in random_tokens(text):
            value = text[start:end]
            if not (value.islower() or value.isupper()):
                yield row, (start, end)


def _name_at(code: str, column: int) -> str | None:
    """loguru draws a line down from the first letter of each name."""
    name = compiled(r"\b[A-Za-z_]\w*").match(code, column) if code.startswith((" ", "|")) else None
    return name[0] if name else None


def _is_env_entry(text: str) -> bool:
    """Kubernetes puts a variable's name and its value on two lines."""
    return text.lstrip().startswith(("- name: ", "name: ")) and is_secret_name(text)
