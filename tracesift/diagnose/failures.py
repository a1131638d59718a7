"""Each sign of failure in a run, with the claim that it has to be the cause."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto

from tracesift.diagnose.folding import masked
from tracesift.diagnose.stacks import Stacks
from tracesift.job import Run
from tracesift.model.log import Line
from tracesift.model.observations import Error, Exited, Observation, Remark
from tracesift.model.signature import CONFIDENCE_ORDER, Confidence, Kind, MessageMatch, Retry, Signature
from tracesift.model.stacks import Stack
from tracesift.signatures import Database

_START_OF_A_MESSAGE = 32
_TIME_LIMIT = "time-limit"  # a class of signatures


class Claim(IntEnum):
    """The lowest leads. docs/diagnosis.md states each in a sentence."""

    FATAL = auto()  # it ended its process, or is a known cause that nothing shows to be caught
    SECOND_HAND = auto()  # a real fault, which another rank's death can also bring about
    DIVERGED = auto()  # a loss that stayed NaN: the program itself went on
    CAUGHT = auto()  # and nothing shows that its process went on
    SYMPTOM = auto()
    RELAYED = auto()  # a wrapper that repeats the message of an error which the log may lack
    LAST_WORDS = auto()  # a line that states an error which no signature knows
    OUTLIVED = auto()  # caught, and its process printed on
    WARNING = auto()
    BARE = auto()  # says only that something failed


@dataclass(frozen=True, slots=True, eq=False)
class Failure:
    seen: Observation
    line: Line
    text: str
    claim: Claim
    signature: Signature | None = None
    confidence: Confidence | None = None
    exception: str | None = None
    stack: Stack | None = None
    details: Mapping[str, str] = field(default_factory=dict)
    retry: Retry | None = None
    described: bool = False  # in a person's words
    waits: int = 0  # of a notice that the program waits: how many make a hang
    shutdown: bool = False  # a server logs it at every orderly stop

    @property
    def id(self) -> str | None:
        return self.signature.id if self.signature else None

    @property
    def kind(self) -> Kind:
        return self.signature.kind if self.signature else "cause"

    @property
    def explains(self) -> Sequence[str]:
        return self.signature.explains if self.signature else ()

    @property
    def analysis(self) -> str | None:
        return self.signature.analysis if self.signature else None

    @property
    def stops(self) -> bool:
        return self.signature is not None and self.signature.stops

    @property
    def is_bystander(self) -> bool:
        return self.signature is not None and self.signature.bystander

    @property
    def is_a_time_limit(self) -> bool:
        return self.is_in(_TIME_LIMIT)

    @property
    def gives_up(self) -> bool:
        """A time limit or a cancellation, as opposed to a node's failure."""
        return self.is_a_time_limit or (self.stops and self.kind == "symptom")

    @property
    def is_a_wait(self) -> bool:
        """A notice of one, repeated for long enough."""
        return bool(self.waits) and self.claim == Claim.SYMPTOM

    @property
    def exit(self) -> Exited | None:
        return self.seen.what if isinstance(self.seen.what, Exited) else None

    @property
    def error(self) -> Error | None:
        what = self.seen.what
        return what if isinstance(what, Error) else what.error if isinstance(what, Remark) else None

    @property
    def uncaught(self) -> bool:
        return self.error is not None and self.error.uncaught

    @property
    def by_a_shell(self) -> bool:
        return self.error is not None and self.error.form == "shell"

    @property
    def feeds(self) -> bool:
        return self.error is not None and self.error.feeds

    @property
    def message(self) -> str:
        return self.text.removeprefix(self.exception or "").lstrip(": ")

    @property
    def wording(self) -> str:
        """Equal for one message about different samples."""
        return masked(self.text)[: len(self.exception or "") + _START_OF_A_MESSAGE]

    def is_in(self, name: str) -> bool:
        """A class of signatures."""
        return self.signature is not None and name in self.signature.classes

    def echoes(self, cause: "Failure") -> bool:
        """Whether this is the error by which the failing process itself noticed `cause`, or passed it on."""
        relays = self.claim == Claim.BARE and self.exception is not None and self.exception == cause.exception
        relays = relays or bool(
            self.error and self.error.wrapper and self.seen is not cause.seen and not self.signature
        )
        return relays or (self.id in cause.explains and not (self.exit or self.is_bystander))


def at_most(confidence: Confidence, ceiling: Confidence) -> Confidence:
    return min(confidence, ceiling, key=CONFIDENCE_ORDER.__getitem__)


def of_analysis(
    name: str, database: Database, confidence: Confidence, seen: Observation, claim: Claim
) -> list[Failure]:
    """A failure that a rule found, not a wording; none if no signature names that analysis."""
    known = [signature for signature in database if signature.analysis == name][:1]
    return [Failure(seen, seen.line, seen.line.text.strip(), claim, one, confidence, retry=one.retry) for one in known]


def printed_failures(run: Run, stacks: Stacks, database: Database) -> list[Failure]:
    """In the run's errors and exits."""
    failures: list[Failure] = []
    excused: dict[str, Observation] = {}
    broken_off = {seen.stack.process: seen.first for seen in run.interrupts if seen.stack and seen.stack.process >= 0}
    wrapped = _wrapped_errors(run, stacks)
    for seen, error in run.seen(Error):
        stack = stacks.of(seen)
        harmless = [match.signature for match in error.matches if match.signature.kind == "harmless"]
        excused |= {found: seen for signature in harmless for found in signature.explains}
        if stack and stack.fate == "relay" and stacks.is_unwrapped(stack):
            continue
        alarming = [one for one in error.matches if one.signature.kind != "harmless" and not one.rule.words]
        # A write that a Ctrl-C broke off fails in the words of a full disk.
        if alarming and not (stack and broken_off.get(stack.process, seen.first) < seen.first):
            failures += _known(seen, error, stack, alarming)
        elif not harmless and (claim := wrapped.get(seen) or _claim_of_unknown(error, stack, stacks)):
            # What follows an error without a traceback is only perhaps its message, and makes a poor headline.
            says_more = stack or error.form == "fatal" or error.left_open or seen.line.text.rstrip().endswith("'")
            text = error.text if says_more or not error.lines else error.text.partition(error.lines[0].text.strip())[0]
            failures.append(Failure(seen, seen.line, text.strip(), claim, exception=error.exception, stack=stack))
    for seen, end in run.seen(Exited):
        excuse = excused.get(end.signature.id) if end.signature else None
        if not end.cleanup and not (excuse and run.order.before(excuse, seen)):
            failure = Failure(seen, seen.line, seen.line.text.strip(), Claim.BARE, end.signature, end.confidence)
            claim = Claim.BARE if end.bare else _best_claim(end.signature)
            failures.append(replace(failure, claim=claim, retry=end.signature.retry if end.signature else None))
    return _without_handled_errors(_with_cut_off_error(failures, run), database.names("crash"))


def _wrapped_errors(run: Run, stacks: Stacks) -> dict[Observation, Claim]:
    """The errors that the rest of their chain only passes on, each with the claim that the chain's end gives it."""
    inside: dict[int, tuple[Observation, Stack]] = {}  # by chain
    claims = {}
    for seen, error in run.seen(Error):
        if (stack := stacks.of(seen)) is None or stack.fate == "relay":
            continue
        inner = inside.get(stack.process)
        if not (inner and _passes_on(error, stack, inner[1])):
            inside.pop(stack.process, None)
            if stack.fate != "cause":
                continue
            inner = inside[stack.process] = seen, stack
        # Ray leaves the frames of a relayed chain's last link out.
        if not error.warning and (stack.fate == "final" or (stack.origin and not stacks.is_unwrapped(stack))):
            claims[inner[0]] = Claim.FATAL if error.uncaught else Claim.CAUGHT
    return claims


def _passes_on(error: Error, stack: Stack, inner: Stack) -> bool:
    """A wrapper does, and so does a library that raises an unknown error from one of the user's own."""
    if error.matches or not (stack.frames and inner.frames):
        return False
    return error.wrapper == "points" or (inner.frames[-1].user and not stack.frames[-1].user)


def _with_cut_off_error(failures: list[Failure], run: Run) -> list[Failure]:
    """A traceback that is cut off shows that something failed, unless a later error does or a Ctrl-C explains it."""
    below = {one.seen.first - 1: one.stack for one in failures if not one.text}  # a logger's record may head it
    named = [
        replace(one, stack=below[one.seen.last]) if one.claim == Claim.LAST_WORDS and one.seen.last in below else one
        for one in failures
        if one.text
    ]
    last = {one.line.source: one.seen.first for one in sorted(named, key=lambda one: one.seen.first)}
    unexplained = (one for one in failures if one.seen.first > last.get(one.line.source, -1))
    cut = next((one for one in unexplained if not named or one.uncaught), None)
    if cut is None or run.interrupts:
        return named
    # People put the error into their own sentence, and paste only the frames.
    quoted = [one for one in described_failures(run) if one.exception and not one.described] if not named else []
    return [*named, replace(quoted[0], stack=cut.stack) if quoted else cut]


def described_failures(run: Run) -> list[Failure]:
    """In people's words, or in words that a program may also print of a failure that it never had."""
    known, unknown = [], []
    for seen, remark in run.seen(Remark):
        if (error := remark.error) and not error.matches:
            unknown.append(Failure(seen, seen.line, error.text, Claim.FATAL, exception=error.exception))
        for match in error.matches if error else ():
            if error and match.signature.kind != "harmless":
                known.append(_described(seen, error, match, remark.quoted and not match.rule.words))
    for seen, error in run.seen(Error):
        words = [one for one in error.matches if one.rule.words and one.signature.kind != "harmless"]
        known += [_described(seen, error, match, quoted=False) for match in words]
    return known or unknown


def _described(seen: Observation, error: Error, match: MessageMatch, quoted: bool) -> Failure:
    confidence = at_most(match.rule.confidence, "medium" if quoted else "low")
    failure = _matched(seen, error, None, match, _best_claim(match.signature))
    return replace(failure, confidence=confidence, described=not quoted, waits=0)


def _best_claim(signature: Signature | None) -> Claim:
    if signature is None or (signature.kind == "cause" and not signature.bystander):
        return Claim.FATAL
    return Claim.SECOND_HAND if signature.kind == "cause" else Claim.SYMPTOM


def _matched(seen: Observation, error: Error, stack: Stack | None, match: MessageMatch, claim: Claim) -> Failure:
    signature, confidence = match.signature, match.rule.confidence
    if claim == Claim.WARNING and (stack or match.rule.warning):
        confidence = at_most(confidence, "medium")
    return Failure(
        seen,
        match.line,
        error.text,
        claim,
        signature,
        confidence,
        error.exception,
        stack,
        match.details,
        match.retry,
        waits=0 if error.uncaught else match.rule.waits,
        shutdown=match.rule.shutdown,
    )


def _known(seen: Observation, error: Error, stack: Stack | None, matches: Sequence[MessageMatch]) -> Iterator[Failure]:
    # Of two signatures for one message, the more specific says all that the other does.
    firm = [match for match in matches if not match.rule.warning]
    refined = {found for match in firm for found in match.signature.explains}
    if any(match.signature.kind == "cause" for match in firm):
        refined |= {match.signature.id for match in matches if match.signature.kind == "symptom"}
    for match in [match for match in matches if match.signature.id not in refined] or matches:
        signature, rule = match.signature, match.rule
        if stack and error.warning and signature.kind != "cause":
            continue
        if rule.last_resort:
            claim = Claim.BARE
        elif rule.warning or (error.warning and not (signature.stops or (signature.kind == "hang" and not rule.waits))):
            claim = Claim.WARNING
        elif rule.confidence == "low" or (stack and not error.uncaught and stack.fate == "final"):
            claim = max(Claim.CAUGHT, _best_claim(signature))
        else:
            claim = _best_claim(signature)
        yield _matched(seen, error, stack, match, claim)


def _claim_of_unknown(error: Error, stack: Stack | None, stacks: Stacks) -> Claim | None:
    if error.warning or error.form == "message" or error.text.rstrip(": 0") in ("SystemExit", "SystemExit: None"):
        return None
    if stack and stack.fate in ("handled", "cause"):
        return None if stacks.is_unwrapped(stack) else Claim.BARE  # the log stops before its chain does
    if not error.text:
        return Claim.BARE if stack and stack.role != "thread" and stack.fate == "final" else None
    if error.wrapper:
        return Claim.RELAYED if error.wrapper == "repeats" else Claim.BARE
    if error.form in ("stated", "shell"):
        return Claim.LAST_WORDS
    return Claim.FATAL if error.uncaught and not (stack and stack.role == "launcher") else Claim.CAUGHT


def _without_handled_errors(failures: list[Failure], crashes: tuple[str, ...]) -> list[Failure]:
    """A program catches a missing file or module to try something else, and then its chain's last known error counts.

    What fails while a crash is being handled, such as an emergency save, does not replace that crash.
    """
    lasts = {
        one.stack.process: one
        for one in failures
        if one.stack and one.stack.fate == "final" and one.signature and one.kind == "cause"
    }

    def superseded(one: Failure) -> bool:
        last = lasts.get(one.stack.process) if one.stack and one.stack.fate == "handled" else None
        unexpected = one.kind == "cause" and (one.exception or "").endswith(crashes)
        return last is not None and last.id not in one.explains and not (unexpected or one.is_bystander)

    return [one for one in failures if not superseded(one)]
