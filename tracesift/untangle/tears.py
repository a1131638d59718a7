"""Splits a line that several writers wrote into, using the source lines and exception types seen intact."""

import builtins
import re
from collections import Counter
from collections.abc import Iterator

from tracesift.tracebacks.tokens import EXCEPTION, MAYBE_EXCEPTION, TEXT, Token, read_exception
from tracesift.untangle.code import looks_like_code

MAX_LENGTH = 2000  # longer lines are left as they are
KEY = 5  # known source lines are looked up by their first characters
MAX_ALIKE = 24

# Carets and indents, and a closing bracket straight before a word, which is never Python.
_SEAM = re.compile(
    r"[ ^~]*(?:[\^~]{2}|    (?! *#))[ ^~]*|^[ ^~]+|[ ^~]+$|(?<=\S)\^ *| +\^(?=\S)|(?<=\))(?=[A-Za-z_]{2})"
)
_TYPE = r"[A-Z][A-Za-z0-9]{0,60}?(?:Error|Exception|Interrupt|Exit)|Exception|StopIteration"
_MODULE = re.compile(r"\.?(?:[A-Za-z_]\w{0,60}\.){0,12}_?")
_KEYWORDS = ("return ", "raise ", "with ", "for ", "self.", "yield ", "assert ", "import ")


class TornLineSplitter:
    def __init__(self, tokens: Counter[Token]) -> None:
        self.counts: Counter[str] = Counter()
        names: Counter[str] = Counter()
        for token, count in tokens.items():
            if token.kind == TEXT or token.lead:
                for fragment in _fragments(token.lead or token.text):
                    self.counts[fragment] += count
            elif _names_type(token):
                names[token.text] += count
        self.sources: dict[str, list[str]] = {}
        for text, _ in self.counts.most_common():
            if len(text) >= KEY and looks_like_code(text):
                alike = self.sources.setdefault(text[:KEY], [])
                if len(alike) < MAX_ALIKE:
                    alike.append(text)
        for alike in self.sources.values():
            alike.sort(key=len, reverse=True)
        self.full_names: dict[str, str] = {}
        for name in sorted(names, key=lambda name: ("." not in name, -names[name], len(name))):
            short = name.rpartition(".")[2]
            self.full_names.setdefault(short, short if hasattr(builtins, short) and short in names else name)
        self.modules = {name.rpartition(".")[0] for name in self.full_names.values()} - {""}
        raised = {match[1] for text in self.counts if (match := re.match(r"raise (?:\w+\.){0,8}([A-Z]\w{2,60})", text))}
        unusual = sorted(
            (name for name in raised | set(self.full_names) if not re.fullmatch(_TYPE, name)), key=_longest
        )
        self.types = re.compile("|".join([_TYPE, *map(re.escape, unusual[:32])]))
        self.known: dict[tuple[str, int], list[Token]] = {}

    def split(self, text: str, indent: int) -> list[Token]:
        parts = self.known.get((text, indent))
        if parts is None:
            parts = self.known[text, indent] = self._split(text, indent)
        return parts

    def _split(self, text: str, indent: int) -> list[Token]:
        if len(text) > MAX_LENGTH:
            return [read_exception(text, indent) or Token(TEXT, indent, text)]
        parts: list[Token] = []
        fragments = _fragments(text)
        for number, fragment in enumerate(fragments):
            for part, is_source in self._around_sources(fragment):
                parts += [Token(TEXT, 0, part)] if is_source else self._around_exceptions(part)
            if number == 0 and parts:
                parts[0] = parts[0]._replace(indent=indent)
        return self._rejoin(parts, text)

    def _rejoin(self, parts: list[Token], text: str) -> list[Token]:
        """Foreign text and messages have wide spaces and brackets of their own: undo the cuts that found nothing."""
        joined: list[Token] = []
        for part in parts:
            last = joined[-1] if joined else None
            said = last and (last.text if last.kind == TEXT else last.detail)
            if last and said and part.kind == TEXT and not looks_like_code(part.text) and not looks_like_code(said):
                start = text.find(said)
                end = text.find(part.text, start + len(said))
                if start >= 0 and end >= 0 and not text[start + len(said) : end].strip():
                    whole = text[start : end + len(part.text)]
                    joined[-1] = last._replace(text=whole) if last.kind == TEXT else last._replace(detail=whole)
                    continue
            joined.append(part)
        return joined

    def _around_sources(self, text: str) -> Iterator[tuple[str, bool]]:
        own = self.counts[text]
        start = at = 0
        while at <= len(text) - KEY:
            for source in self.sources.get(text[at : at + KEY], ()):
                if source != text and text.startswith(source, at) and self._is_glued(text, start, at, source, own):
                    if before := text[start:at].strip():
                        yield before, False
                    yield source, True
                    start = at + len(source)
                    at = start - 1
                    break
            at += 1
        if after := text[start:].strip():
            yield after, False

    def _is_glued(self, text: str, start: int, at: int, source: str, own: int) -> bool:
        """Whether a known source line stands by itself here, and is not just part of a longer statement."""
        if self.counts[source] < own:
            return False
        before, after = text[start:at], text[at + len(source) :]
        if before:
            if before[-1] == " ":
                if not before.endswith((": ", "  ")) or before.startswith(("if ", "lambda", "for ", "with ", "else")):
                    return False
            elif before[-1] in "([{,=*-+" or (before[-1] in "._" and before.strip(".")):
                return False
            elif before[-1].isalpha() and len(source) < 12 and looks_like_code(text) and before not in self.counts:
                return bool(self.types.search(before)) or source.startswith(_KEYWORDS)
        if not after or after.startswith(("  ", ": ")):
            return not after.lstrip().startswith("#")
        if after[0] in " ,()" or (after[0] in ".[" and looks_like_code(text) and not self.types.match(after, 1)):
            return after == "." or after[0] == "["
        return not (source[-1].isalnum() and after.isidentifier() and after.islower() and after not in self.modules)

    def _around_exceptions(self, text: str) -> list[Token]:
        parts: list[Token] = []
        start = 0
        for match in self.types.finditer(text):
            found = self._exception(text, start, match)
            if found:
                begin, name = found
                self._add_text(parts, text[start:begin])
                parts.append(Token(EXCEPTION, 0, name))
                start = match.end()
        if not parts and (token := read_exception(text)) and text not in self.modules and not looks_like_code(text):
            return [token._replace(kind=MAYBE_EXCEPTION) if token.text not in self.full_names.values() else token]
        self._add_text(parts, text[start:])
        return parts

    def _exception(self, text: str, start: int, match: re.Match[str]) -> tuple[int, str] | None:
        """Where the type's name begins, with its module, if it is no word in a sentence or a statement."""
        short, begin, after = match[0], match.start(), text[match.end() : match.end() + 2]
        if after[:1] in ("(", ")", ",", "'", '"', "]") or (after[:1] == " " and after != "  " and after[1:] != ":"):
            return None
        before = text[start:begin]
        at_start = bool(_MODULE.fullmatch(before))
        if short not in self.full_names and not hasattr(builtins, short):
            known = max((name for name in self.full_names if short.endswith(name)), key=len, default=None)
            if known and not (at_start and after == ": "):
                begin, short = match.end() - len(known), known
                before, at_start = text[start:begin], False
            elif after[:1].islower() and short not in "".join(self.sources.get("raise", ())):
                return None
        full = self.full_names.get(short)
        if full and before.endswith(full.removesuffix(short)):
            begin -= len(full) - len(short)
        elif at_start and not full and not hasattr(builtins, short):
            begin, full = start, before.lstrip(".") + short
        before = text[start:begin].rstrip(".")
        word = before.rpartition(" ")[2]
        if before.endswith(" ") and not before.endswith((": ", "  ")):
            return None
        if before.endswith("(") or (text[begin - 1 : begin] == "." and word != before and after[:1] != ":"):
            return None
        return begin, full or short

    def _add_text(self, parts: list[Token], text: str) -> None:
        if parts and text.startswith(":"):
            parts[-1] = parts[-1]._replace(detail=text[1:].strip().removeprefix(": "))
        elif (text := text.strip()).strip(".") and text.strip(".") not in self.modules:
            parts.append(Token(TEXT, 0, text))


def _names_type(token: Token) -> bool:
    """Whether a line shows one exception type intact."""
    if token.kind == MAYBE_EXCEPTION:
        return "." in token.text and bool(token.detail)
    return token.kind == EXCEPTION and not re.search(r"(?:Error|Interrupt)[\w.]", token.text)


def _longest(name: str) -> tuple[int, str]:
    return -len(name), name


def _fragments(text: str) -> list[str]:
    return [part for part in _SEAM.split(text) if part] if len(text) <= MAX_LENGTH else [text]
