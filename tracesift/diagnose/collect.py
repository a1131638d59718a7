"""Gathers the hits in a run's messages and exits, and gives each its first weight."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial

from tracesift.diagnose.hit import Hit, Weight
from tracesift.diagnose.interrupts import is_interrupt
from tracesift.model.log import Line
from tracesift.model.run import Event, Run
from tracesift.model.signature import CONFIDENCE_ORDER, NEARBY_LINES, Confidence, ExitRule, Message, Signature
from tracesift.signatures import Database
from tracesift.signatures.messages import MessageMatch, find_phrases, match_message
from tracesift.signatures.searcher import Searcher
from tracesift.text.patterns import LazyPattern

_SIGINT = 2
_WARNING = LazyPattern(r"(?:\S{0,400}:\d+: )?\W{0,3}(?:\w{0,40}Warning|WARNING|WARN)\b")
_SAYS_NOTHING_ITSELF = LazyPattern(
    r": (?:Caught \w+ in |(?:Original )?Traceback \(most|An error occurred while executing the following cell)"
    r"|terminated with the following error|^[\w.]*RayTaskError|^terminate called (?!.*what\(\))"
)
_SUPPOSES = LazyPattern(r"(?i)\b(?:could|might) cause\b")
_QUOTED_ERROR = LazyPattern(r"\b([A-Z][A-Za-z]{1,40}Error): [^`]{3,300}")
_QUOTED_OUTPUT = LazyPattern(r"[`\"“]|\b[A-Z]\w{0,40}Error: ")


def match_messages(run: Run, database: Database, searcher: Searcher) -> Iterator[tuple[Event, list[MessageMatch]]]:
    """Every error, and every other event that some signature matches."""

    def around(position: int) -> list[Line]:
        index = bisect_left(run.lines, position, key=lambda line: line.position)
        return run.lines[max(0, index - NEARBY_LINES) : index + NEARBY_LINES + 1]

    phrases = find_phrases((event.text for event in run.events), database)
    for event in run.events:
        matches = []
        if found := phrases.get(event.text):
            frames = event.stack.frames if event.stack else ()
            nearby = partial(around, event.line.position)
            message = Message(event.text, (event.line, *event.later_lines), event.exception, frames, nearby)
            matches = match_message(message, found, database, searcher)
        if matches or event.kind == "error":
            yield event, matches


def collect_hits(run: Run, database: Database, searcher: Searcher) -> tuple[list[Hit], list[Hit]]:
    """The hits in program output, and those in people's words."""
    hits: list[Hit] = []
    described: list[Hit] = []
    excused: dict[str | None, int] = {}
    unwrapped = {stack.process for stack in run.stacks if stack.fate == "final" and (stack.exception or stack.message)}
    for event, matches in match_messages(run, database, searcher):
        alarming = [match for match in matches if match.signature.kind != "harmless"]
        if not (event.kind == "prose" and _only_supposes(event.text)):
            described += [_described(event, match) for match in alarming if match.rule.words or event.kind == "prose"]
        alarming = [match for match in alarming if not match.rule.words]
        for match in matches:
            if match.signature.kind == "harmless":
                excused |= dict.fromkeys(match.signature.explains, event.line.position)
        stack = event.stack
        if (
            event.kind == "prose"
            or is_interrupt(event)
            or (stack and stack.fate == "relay" and stack.process in unwrapped)
        ):
            continue
        if alarming:
            hits += _matched(event, alarming)
        elif event.kind == "error" and not any(match.signature.kind == "harmless" for match in matches):
            hits += _unmatched(event, unwrapped)
    hits = _without_handled_errors(hits)
    hits += [hit for hit in _exits(run, database) if hit.position < excused.get(hit.id, hit.position + 1)]
    return hits, described or list(_quoted_errors(run))


def cut_off_hits(run: Run) -> list[Hit]:
    """A traceback that stops before its error still shows that something failed."""
    cut = [stack for stack in run.stacks if stack.lacks_end and stack.fate == "final" and stack.role != "thread"]
    return [Hit(stack.lines[-1], None, None, Weight.LAST_RESORT, stack=stack) for stack in cut[:1]]


def last_words_hits(run: Run, database: Database, searcher: Searcher) -> list[Hit]:
    """A program may log its error and exit. Errors are logged and outlived too, so only its very last line counts."""
    end = min((end.line.position for end in run.exits), default=run.lines[-1].position + 1)
    last = [event for event in run.events if event.line.position < end][-1:]
    if not last or last[0].kind != "output" or any(stack.role != "launcher" for stack in run.stacks):
        return []
    line, text = last[0].line, last[0].text
    stated = text.startswith(("Error: ", "ERROR: ")) and bool(run.steps or run.exits)
    known = any(match_messages(run._replace(events=last), database, searcher))
    if known or not (stated or (run.exits and line.level == "error")):
        return []
    return [Hit(line, None, None, Weight.DOUBTFUL, text=text)]


def _hit(event: Event, match: MessageMatch, confidence: Confidence, weight: Weight) -> Hit:
    return Hit(
        match.line,
        match.signature,
        confidence,
        weight,
        text=event.text,
        exception=event.exception,
        stack=event.stack,
        details=match.details,
        position=event.line.position,
    )


def _at_most(confidence: Confidence, ceiling: Confidence) -> Confidence:
    return min(confidence, ceiling, key=CONFIDENCE_ORDER.__getitem__)


def _only_supposes(text: str) -> bool:
    return _SUPPOSES.search(text[:2000]) is not None and not _QUOTED_OUTPUT.search(text)


def _quoted_errors(run: Run) -> Iterator[Hit]:
    """An exception that no signature knows, in the middle of somebody's sentence."""
    for event in run.events:
        if event.kind == "prose" and "Error: " in event.text and (match := _QUOTED_ERROR.search(event.text[:2000])):
            yield Hit(event.line, None, None, text=match[0].rstrip('`*"” '), exception=match[1])


def _described(event: Event, match: MessageMatch) -> Hit:
    quoted = not match.rule.words and _QUOTED_OUTPUT.search(event.text) is not None
    hit = _hit(event, match, _at_most(match.rule.confidence, "medium" if quoted else "low"), Weight.FIRM)
    hit.described = not quoted
    return hit


def _matched(event: Event, matches: Sequence[MessageMatch]) -> Iterator[Hit]:
    fate = event.stack.fate if event.stack else None
    logged_as_warning = event.kind == "output" and (event.line.level == "warning" or _WARNING.match(event.text))
    # Of two signatures for one message, the more specific says all that the other does.
    refined = {found for match in matches if not match.rule.warning for found in match.signature.explains}
    if any(match.signature.kind == "cause" and not match.rule.warning for match in matches):
        refined |= {match.signature.id for match in matches if match.signature.kind == "symptom"}
    for match in [match for match in matches if match.signature.id not in refined] or matches:
        signature, confidence = match.signature, match.rule.confidence
        if fate in ("ignored", "snapshot") and signature.kind != "cause":
            continue
        if match.rule.last_resort:
            yield _hit(event, match, confidence, Weight.LAST_RESORT)
        elif match.rule.warning or fate in ("ignored", "snapshot"):
            yield _hit(event, match, _at_most(confidence, "medium"), Weight.WARNING)
        elif logged_as_warning and not signature.stops:
            yield _hit(event, match, confidence, Weight.WARNING)
        else:
            yield _hit(event, match, confidence, Weight.DOUBTFUL if confidence == "low" else Weight.FIRM)


def _unmatched(event: Event, ended: set[int]) -> Iterator[Hit]:
    stack = event.stack
    if event.text.rstrip(": 0") in ("SystemExit", "SystemExit: None"):
        return
    if stack and stack.fate in ("handled", "cause") and stack.process not in ended:
        # The log stops before its chain does.
        yield Hit(event.line, None, None, Weight.LAST_RESORT, text=event.text, exception=event.exception, stack=stack)
    if stack and stack.fate not in ("final", "relay"):
        return
    # What follows an error without a traceback is only perhaps its message, and makes a poor headline.
    first_line = event.line.text.strip()
    says_more = stack or first_line.endswith((":", "'"))
    hit = Hit(
        event.line, None, None, text=event.text if says_more else first_line, exception=event.exception, stack=stack
    )
    if event.exception == "SystemExit" or _SAYS_NOTHING_ITSELF.search(event.text[:300]):
        hit.weight = Weight.LAST_RESORT
    elif not hit.uncaught or (stack and stack.role == "launcher"):
        hit.weight = Weight.DOUBTFUL
    yield hit


def _without_handled_errors(hits: list[Hit]) -> list[Hit]:
    """An error that was handled leads its chain only when the chain's last error is no known cause of its own."""
    last_words = {
        hit.stack.process: hit
        for hit in hits
        if hit.stack and hit.stack.fate == "final" and hit.signature and hit.kind == "cause"
    }

    def superseded(hit: Hit) -> bool:
        last = last_words.get(hit.stack.process) if hit.stack and hit.stack.fate == "handled" else None
        return last is not None and last.id not in hit.explains

    return [hit for hit in hits if not superseded(hit)]


def _exits(run: Run, database: Database) -> Iterator[Hit]:
    failed = [end for end in run.exits if not end.cleanup and end.signal != _SIGINT]
    if not failed:
        return
    rules: dict[int | None, tuple[Signature, ExitRule]] = {
        rule.signal: (signature, rule) for signature in database for rule in signature.exits
    }
    for end in failed:
        signature, rule = rules.get(end.signal) or rules.get(None) or (None, ExitRule())
        weight = Weight.FIRM if rule.signal else Weight.LAST_RESORT
        yield Hit(
            end.line, signature, rule.confidence if signature else None, weight, text=end.line.text.strip(), end=end
        )
