"""Matches `[[message]]` clauses."""

import re
from collections.abc import Iterable, Mapping

from tracesift.model.log import QUIET_LEVELS
from tracesift.model.signature import ANY_EXCEPTION, Message, MessageMatch, MessageRule
from tracesift.signatures.database import Database
from tracesift.signatures.searcher import Searcher
from tracesift.signatures.shapes import frame_text
from tracesift.text.patterns import LazyPattern

_LONGEST_NEARBY_LINE = 1000
_SHORTEST_UNTYPED_PHRASE = 28
_SOURCE_CODE = LazyPattern(r"""^\s*(?:(?:raise|assert|if|elif|except) |#|f["']|\s\s["'])""")
_FAILED = LazyPattern(r"\b(?:failed|crashed)\b")
_REMARK = LazyPattern(r"(?i)\b(?:\w*warn(?:ing)?|info|debug|skip\w*|ignor\w+|retry\w*|fall(?:ing)? ?back)\b")


def has_phrase(text: str, database: Database, searcher: Searcher) -> bool:
    """Whether any signature might match it."""
    return not database.rules_by_phrase.keys().isdisjoint(searcher.phrases(text))


def match_message(message: Message, database: Database, searcher: Searcher) -> list[MessageMatch]:
    """Each signature's first clause that holds."""
    phrases = set(searcher.phrases(message.text))
    matches: dict[str, MessageMatch] = {}
    tried = set()
    candidates = sorted((*rule, phrase) for phrase in phrases for rule in database.rules_by_phrase.get(phrase, ()))
    for signature_id, number, phrase in candidates:
        signature = database.get(signature_id)
        if signature is None or signature_id in matches or (signature_id, number) in tried:
            continue
        tried.add((signature_id, number))
        rule = signature.messages[number]
        details = _details(rule, message, searcher)
        if details is not None:
            line = next((line for line in message.lines if phrase in line.text.lower()), message.lines[0])
            matches[signature_id] = MessageMatch(signature, rule, line, details)
    general = {match.rule.instead_of for match in matches.values()}
    specific = [match for found, match in matches.items() if found not in general]
    return specific or _untyped_matches(message, candidates, database, searcher)


def _untyped_matches(
    message: Message, candidates: Iterable[tuple[str, int, str]], database: Database, searcher: Searcher
) -> list[MessageMatch]:
    """People paste, and programs print, an exception's text without its type. A long phrase still identifies it."""
    if message.exception or message.lines[0].level in QUIET_LEVELS:
        return []
    matches: dict[str, MessageMatch] = {}
    errno = message.text.partition("[Errno ")[2].lower()  # as only an OSError is worded
    for signature_id, number, phrase in candidates:
        signature = database.get(signature_id)
        is_long = len(phrase) >= _SHORTEST_UNTYPED_PHRASE
        if signature is None or signature_id in matches or not (is_long or f"] {phrase}" in errno):
            continue
        rule = signature.messages[number]
        if not rule.exception or _SOURCE_CODE.match(message.lines[0].text) or _REMARK.search(message.text):
            continue
        rule = rule._replace(
            exception=(),
            warning=not (message.frames or (is_long and _FAILED.search(message.text.lower().partition(phrase)[0]))),
            confidence="low" if rule.confidence == "low" else "medium",
        )
        details = _details(rule, message, searcher)
        if details is not None:
            matches[signature_id] = MessageMatch(signature, rule, message.lines[0], details)
    return list(matches.values())


def _is_of_type(message: Message, name: str) -> bool:
    """A logger or a wrapper passes an exception on as `Type: text`. That counts too, unless it is only a remark."""
    if message.exception and (name == ANY_EXCEPTION or f".{message.exception}".endswith((f".{name}", f"::{name}"))):
        return True
    if name != ANY_EXCEPTION and f"{name}: " not in message.text:
        return False
    spelling = r"[\w.](?:Error|Exception|(?<=\.)error)" if name == ANY_EXCEPTION else rf"\b{re.escape(name)}"
    quoted = re.search(rf"{spelling}: +[^\s#]", message.text)
    if quoted is None or message.exception:
        return quoted is not None
    return message.lines[0].level not in QUIET_LEVELS and not _REMARK.search(message.text[: quoted.start()])


def _details(rule: MessageRule, message: Message, searcher: Searcher) -> Mapping[str, str] | None:
    if rule.exception and not any(_is_of_type(message, name) for name in rule.exception):
        return None
    captures = searcher.captures(rule.pattern, message.text) if rule.pattern else {}
    if captures is None and rule.pattern and len(message.lines) > 1:
        # Nothing marks where a message ends, so its later lines may be somebody else's.
        captures = searcher.captures(rule.pattern, message.lines[0].text.strip())
    if captures is None or (rule.unless and searcher.finds(rule.unless, message.text)):
        return None
    in_frames = _frame_details(rule, message, searcher)
    if in_frames is None:
        return None
    if rule.nearby or rule.unless_nearby:
        nearby = "\n".join(line.text[:_LONGEST_NEARBY_LINE] for line in message.nearby())
        if rule.nearby and not searcher.finds(rule.nearby, nearby):
            return None
        if rule.unless_nearby and searcher.finds(rule.unless_nearby, nearby):
            return None
    return {**rule.details, **in_frames, **captures}


def _frame_details(rule: MessageRule, message: Message, searcher: Searcher) -> Mapping[str, str] | None:
    if not (rule.frame or rule.unless_frame or rule.innermost or rule.caller):
        return {}
    frames = [frame_text(frame) for frame in reversed(message.frames)]
    if rule.unless_frame and any(searcher.finds(rule.unless_frame, frame) for frame in frames):
        return None
    details: dict[str, str] = {}
    for pattern, among in ((rule.frame, frames), (rule.innermost, frames[:1]), (rule.caller, frames[1:2])):
        if pattern:
            found = (searcher.captures(pattern, frame) for frame in among)
            captures = next((one for one in found if one is not None), None)
            if captures is None:
                return None
            details |= captures
    return details
