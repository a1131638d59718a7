"""Finds the signatures for a query: those that the analyzer recognises in it, and then those that share its words."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tracesift.api import run_pipeline
from tracesift.catalogue.index import WordIndex, WordMatch
from tracesift.catalogue.words import words_in
from tracesift.clean.secrets import redact_text
from tracesift.clean.terminal import one_line
from tracesift.errors import InputError
from tracesift.model.log import Line
from tracesift.model.report import Finding
from tracesift.model.signature import Message, Signature
from tracesift.read import NamedInput
from tracesift.signatures import Database
from tracesift.signatures.messages import match_message
from tracesift.signatures.searcher import Searcher

MOST_HITS = 20
_LEAST_SHARE = 0.4  # of the best score
_HINT_BONUS = 1.15
_EXCERPT_CHARS = 160

Excerpt = Sequence[tuple[str, bool]]  # pieces of a text, each with whether it matched


class Recognised(NamedTuple):
    id: str
    line: str  # of the query
    sure: bool


class SearchHit(NamedTuple):
    signature: Signature
    part: str  # "recognised", or the part of the signature that matched: "title", "example", "advice" and so on
    excerpt: Excerpt


class Results(NamedTuple):
    hits: list[SearchHit]  # the best first
    corrections: Mapping[str, str]
    more: int  # hits beyond MOST_HITS


def search(query: str, database: Database) -> Results:
    return rank(query, recognise(query, database), database, WordIndex(database))


def recognise(query: str, database: Database) -> list[Recognised]:
    """Reads the query as a log. A server does this step in a worker."""
    if query.strip().lower() in {signature.title.lower() for signature in database}:
        return []  # a title may hold another failure's words
    data = query.encode(errors="replace")
    try:
        report = run_pipeline([NamedInput("query", data)], database=database)
    except InputError:
        return []
    findings = [finding for incident in report.incidents for finding in incident.findings]
    findings.sort(key=lambda finding: finding.id != report.diagnosis.id)
    failures = [
        Recognised(finding.id, finding.evidence[0].text if finding.evidence else "", _is_sure(finding))
        for finding in findings
        if finding.id
    ]
    harmless = _harmless(data.decode(), database)
    found = [*failures, *harmless] if report.diagnosis.id else [*harmless, *failures]
    return [one for index, one in enumerate(found) if all(one.id != other.id for other in found[:index])]


def _is_sure(finding: Finding) -> bool:
    return finding.confidence != "low" and finding.kind != "symptom"


def _harmless(query: str, database: Database) -> list[Recognised]:
    """A report leaves these out, but they are what people look up."""
    searcher = Searcher(database)
    found = []
    for text in dict.fromkeys(query.splitlines()):
        lines = [Line("query", 1, text)]
        matches = match_message(Message(text, lines, nearby=lines.copy), database, searcher)
        harmless = [one.signature.id for one in matches if one.signature.kind == "harmless"]
        found += [Recognised(signature_id, redact_text(one_line(text)), True) for signature_id in harmless]
    return found


def rank(query: str, recognised: Sequence[Recognised], database: Database, index: WordIndex) -> Results:
    """What the analyzer only suspects, such as "some CUDA error", must not hide a closer match of the words."""
    matches, corrections = index.rank(query)
    signatures = {signature.id: signature for signature in database}
    hints = {one.id for one in recognised}
    # Without a misspelling, the analyzer has seen what was meant.
    recognised = [one._replace(sure=one.sure or not corrections) for one in recognised]
    matches.sort(key=lambda match: -match.score * (_HINT_BONUS if match.id in hints else 1))
    least = _LEAST_SHARE * matches[0].score if matches else 0
    by_words = [_word_hit(signatures[match.id], match) for match in matches if match.score >= least]
    sure = [_recognised_hit(signatures[one.id], one) for one in recognised if one.sure]
    unsure = [_recognised_hit(signatures[one.id], one) for one in recognised if not one.sure]
    hits: dict[str, SearchHit] = {}
    for hit in (*sure, *by_words, *unsure):
        hits.setdefault(hit.signature.id, hit)
    # The ids and paths of a real message are no misspellings.
    return Results(list(hits.values())[:MOST_HITS], {} if sure else corrections, max(len(hits) - MOST_HITS, 0))


def _recognised_hit(signature: Signature, recognised: Recognised) -> SearchHit:
    line = recognised.line.strip()
    phrases = [phrase.lower() for rule in signature.messages for phrase in rule.text]
    spans = [(start, start + len(phrase)) for phrase in phrases if (start := line.lower().find(phrase)) >= 0]
    return SearchHit(signature, "recognised", _excerpt(line, spans))


def _word_hit(signature: Signature, match: WordMatch) -> SearchHit:
    part, text = match.passage
    words = list(words_in(text))
    spans = [(start, end) for term, start, end in words if term in match.terms]
    spans += [(first.start, second.end) for first, second in pairwise(words) if first.term + second.term in match.terms]
    return SearchHit(signature, part, _excerpt(text, spans))


def _excerpt(text: str, spans: Sequence[tuple[int, int]]) -> Excerpt:
    """The stretch of the text with the most matches."""
    starts = [max(0, min(start - 30, len(text) - _EXCERPT_CHARS)) for start, _ in sorted(spans)] or [0]
    first = max(starts, key=lambda at: sum(at <= start and end <= at + _EXCERPT_CHARS for start, end in spans))
    last = first + _EXCERPT_CHARS
    first = text.rfind(" ", max(first - 20, 0), first) + 1 or first  # whole words, unless they are very long
    last = len(text) if last + 20 >= len(text) else max(text.find(" ", last, last + 20), last)
    pieces = [("…", False)] if first else []
    at = first
    for start, end in sorted(spans):
        start, end = max(start, at), min(end, last)
        if start < end:
            between = text[at:start]
            pieces += [(between, at > first and not between.strip()), (text[start:end], True)]
            at = end
    pieces.append((text[at:last] + ("…" if last < len(text) else ""), False))
    return [piece for piece in pieces if piece[0]]
