"""Cuts interleaved lines into what single writers wrote: frames, source text, exceptions and foreign text."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from tracesift.model.log import Line
from tracesift.tracebacks.tokens import (
    BLANK,
    CARETS,
    ELLIPSIS,
    EXCEPTION,
    FRAME,
    HEADER,
    LINK,
    MAYBE_EXCEPTION,
    TEXT,
    Token,
    without_interrupt_marks,
)
from tracesift.untangle.tears import TornLineSplitter

_RAISED = re.compile(r"\braise (?:\w+\.){0,8}(\w+)")


class Piece(NamedTuple):
    at: int  # index of its line
    token: Token
    whole_line: bool


def cut_into_pieces(indices: Sequence[int], lines: Sequence[Line], tokens: Sequence[Token]) -> list[Piece]:
    shown = [tokens[at] for at in indices]
    splitter = TornLineSplitter(Counter(shown)) if _is_torn(shown) else None
    pieces: list[Piece] = []
    split: dict[str, list[tuple[Token, bool]]] = {}  # by the line's text, which many writers print
    for at, token in zip(indices, shown, strict=True):
        kind = token.kind
        if kind >= FRAME:
            if token.lead and splitter:
                pieces += [Piece(at, part, False) for part in splitter.split(token.lead, 0)]
            pieces.append(Piece(at, token, True))
        elif kind in (BLANK, CARETS, ELLIPSIS) or not splitter:
            pieces.append(Piece(at, token, True))
        else:
            text = lines[at].text
            if text not in split:
                parts = splitter.split(without_interrupt_marks(text.strip()), token.indent)
                whole = len(parts) == 1 and parts[0][2:4] == token[2:4]
                split[text] = [(part, whole) for part in parts] or [(Token(CARETS, 0, ""), True)]
            for part, whole in split[text]:
                pieces.append(Piece(at, part, whole))
    _settle_exceptions(pieces, lines)
    return _rejoin_messages(pieces) if splitter else pieces


def _is_torn(tokens: list[Token]) -> bool:
    """A torn line leaves text in front of a frame, or its newline alone on a later line."""
    spare_newlines = 0
    for token in tokens:
        if token.lead:
            return True
        spare_newlines += (token.kind == BLANK) - 2 * (token.kind == LINK)
    return 0 < spare_newlines < 0.45 * len(tokens)


def _settle_exceptions(pieces: list[Piece], lines: Sequence[Line]) -> None:
    """`Empty` or `Timeout: 3 s` is an exception if a source line raises it, or if so many tracebacks lack an end."""
    doubted = Counter(piece.token.text for piece in pieces if piece.token.kind == MAYBE_EXCEPTION)
    if not doubted:
        return
    kinds = Counter(piece.token.kind for piece in pieces)
    lacking = kinds[HEADER] - kinds[EXCEPTION]
    texts = {piece.token.text for piece in pieces if piece.token.kind == TEXT}
    raised = {name for text in texts for name in _RAISED.findall(text)}
    accepted = set()
    for name in sorted(doubted, key=lambda name: (name not in raised, "." not in name, -doubted[name])):
        if name in raised or doubted[name] <= lacking:
            accepted.add(name)
            lacking -= doubted[name]
    for number, (at, token, whole_line) in enumerate(pieces):
        if token.kind == MAYBE_EXCEPTION:
            if token.text in accepted:
                token = token._replace(kind=EXCEPTION)
            else:
                text = lines[at].text.strip() if whole_line else f"{token.text}: {token.detail}".removesuffix(": ")
                token = Token(TEXT, token.indent, text)
            pieces[number] = Piece(at, token, whole_line)


@lru_cache(4096)
def shape_of(message: str) -> str:
    """How a text starts, apart from its numbers."""
    return re.sub(r"\d+", "0", message[:40])[:10]


def _rejoin_messages(pieces: list[Piece]) -> list[Piece]:
    """A message written apart from its type starts with the colon, or starts like that type's other messages."""
    types: dict[str, str] = {}
    for _, token, whole_line in pieces:
        if token.kind == EXCEPTION and token.detail and whole_line:
            types.setdefault(shape_of(token.detail), token.text)
    waiting: list[int] = []
    kept: list[Piece] = []
    for piece in pieces:
        token = piece.token
        if token.kind == EXCEPTION and not token.detail and token.text != "KeyboardInterrupt":
            waiting = [*waiting[-63:], len(kept)]
        elif token.kind == TEXT and waiting:
            message = token.text.removeprefix(":").lstrip()
            wanted = types.get(shape_of(message))
            typed = next((number for number in waiting if kept[number].token.text == wanted), None) if wanted else None
            if message and (typed is not None or token.text.startswith(": ")):
                owner = waiting[0] if typed is None else typed
                waiting.remove(owner)
                kept[owner] = kept[owner]._replace(token=kept[owner].token._replace(detail=message))
                continue
        if token.kind != TEXT or token.text != ":":
            kept.append(piece)
    return kept
