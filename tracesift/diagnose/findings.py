"""Folds failures into findings, and words each one's advice for the job at hand."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, takewhile

from tracesift.diagnose import builds, gpu_memory, loss, unknown
from tracesift.diagnose.cause import introduces
from tracesift.diagnose.failures import Claim, Failure
from tracesift.diagnose.folding import masked
from tracesift.diagnose.stacks import Stacks
from tracesift.job import Run
from tracesift.job.fate import Fates
from tracesift.model.log import Line
from tracesift.model.observations import SIGKILL, Error, Observation, Output
from tracesift.model.report import Finding, Standing
from tracesift.model.signature import CONFIDENCE_ORDER, Advice, Signature
from tracesift.model.stacks import Frame, Stack
from tracesift.parse.packages import package_of
from tracesift.signatures import Database
from tracesift.signatures.advice import fitting_advice
from tracesift.signatures.context import read_context
from tracesift.signatures.searcher import Searcher
from tracesift.signatures.shapes import ShapeMatcher
from tracesift.text.english import shortened

MOST_EVIDENCE = 20
_LONGEST_DETAIL = 200
_LONGEST_MESSAGE = 2000
_LAST_WORDS_SHOWN = 3
_WORKER_LOST = "worker-lost"  # a class of signatures
_KERNEL_FAULT = "kernel-fault"  # another
_REPORTED_LATE = "The GPU runs behind Python: the line shown noticed the fault, and may not have launched the kernel."
_NOTICED = "the process that noticed the worker's end"
_STANDING_ORDER: tuple[Standing, ...] = ("cause", "symptom", "independent", "survived")

Group = tuple[Standing, list[Failure]]


def group_failures(standings: Mapping[Failure, Standing], cause: Failure | None) -> list[Group]:
    """One group a failure, the cause's first. Each has the standing of its best member."""
    members: dict[object, list[Failure]] = defaultdict(list)
    # "Exit code 1" adds nothing to the error before it, and neither does a line that the error made a program log.
    told = cause.claim if cause else min((one.claim for one in standings), default=Claim.BARE)
    symptoms = {one.id for one, standing in standings.items() if standing == "symptom" and one.is_bystander}
    for failure in sorted(standings, key=lambda one: one is not cause):
        if failure.claim in (Claim.BARE, Claim.LAST_WORDS, Claim.RELAYED) and failure.claim != told:
            continue
        if cause and failure.seen is cause.seen and failure.id != cause.id and failure.id in cause.explains:
            continue
        says_nothing = not failure.message or (failure.stack and failure.stack.fate != "final")
        if standings[failure] == "survived" and cause and says_nothing and not failure.id:
            continue
        # Another process's output tore this copy of the cause from its message.
        if cause and cause.message and not (failure.message or failure.id) and failure.exception == cause.exception:
            continue
        # A launcher ends the other processes when one fails, in the words of any cancellation.
        if (
            failure.stops
            and failure.kind == "symptom"
            and cause
            and not cause.stops
            and standings[failure] == "symptom"
        ):
            continue
        # A warning in the words of an error that the run did not survive is one more copy of it.
        survived = standings[failure] == "survived" and not (failure.claim == Claim.WARNING and failure.id in symptoms)
        # One handler may catch thousands of errors, each of which quotes its own sample.
        wording = failure.wording if survived else (failure.exception, masked(_own_message(failure)))
        members[failure.id or failure.claim == Claim.LAST_WORDS or wording, survived].append(failure)
    groups: list[Group] = []
    for group in members.values():
        held = {standings[failure] for failure in group}
        groups.append((next(one for one in ("cause", "independent", "symptom", "survived") if one in held), group))
    return sorted(groups, key=lambda group: (_STANDING_ORDER.index(group[0]), group[1][0].claim))


def _own_message(failure: Failure) -> str:
    """Without the later lines, which may be other output that followed it."""
    error = failure.error
    if not (error and error.lines and failure.stack) or error.left_open:
        return failure.message
    return failure.message.partition(f" {error.lines[0].text.strip()}")[0]


class FindingMaker:
    """For one run."""

    def __init__(
        self,
        run: Run,
        stacks: Stacks,
        fates: Fates,
        divergence: loss.Divergence | None,
        database: Database,
        searcher: Searcher,
        shapes: ShapeMatcher,
    ) -> None:
        self._run, self._stacks, self._fates, self._divergence = run, stacks, fates, divergence
        self._database, self._searcher, self._shapes = database, searcher, shapes

    @cached_property
    def context(self) -> Mapping[str, str]:
        backends = [dump.recording.backend for dump in self._run.dumps if dump.recording and dump.recording.backend]
        recorded = {"framework": "pytorch", "backend": backends[0]} if backends else {}
        return {**read_context(self._run.lines, self._database, self._searcher), **recorded}

    @property
    def serves(self) -> bool:
        return self.context.get("workload") == "serving"

    def advice(self, signature: Signature, text: str, details: Mapping[str, str]) -> tuple[Advice, ...]:
        return tuple(fitting_advice(signature, text, details, self.context, self._searcher))

    def make(self, standing: Standing, group: Sequence[Failure], live: Sequence[Failure]) -> Finding:
        first, signature = group[0], group[0].signature
        rank = self._run.processes.of(first.seen).rank
        # A kernel's assert has no stack, but the exception that follows does.
        related = [one for one in live if one.echoes(first) or introduces(one, first)] if standing == "cause" else []
        raised_it = islice((one for one in group if one.stack or one.exception), MOST_EVIDENCE)
        witness = min(
            (*raised_it, *(one for one in related if one.stack or one.exception)),
            key=lambda one: (one.stack is None, one.id != first.id, self._run.processes.of(one.seen).rank != rank),
            default=first,
        )
        own = self._place(first)
        stack = own or self._place(witness)
        # A library may log an error without its callers, and then raise it.
        raised = (one for one in group[:MOST_EVIDENCE] if one.uncaught and not first.uncaught)
        again = [one.stack for one in raised if self._run.processes.of(one.seen).rank == rank]
        frames = self._user_frames((stack, *again), (witness, *related))
        library = self._library_frame(witness.stack or stack)
        names_it = standing != "survived" and not (frames and signature)
        package = package_of(library.file, self._run.lines) if library and names_it else None
        details, remarks, more = self._analyse(group)
        in_a_kernel = first.is_in(_KERNEL_FAULT) and (frames or library)
        if in_a_kernel and "asynchronous-launch" in self.context.get("evidence", ""):
            remarks += (_REPORTED_LATE,)
        details = {name: shortened(value, _LONGEST_DETAIL) for name, value in {**first.details, **details}.items()}
        last_words = self._last_words(first, live) if standing == "cause" else []
        # The first line is the one that reports quote, and plain output may have nothing to do with the end.
        stated = [seen.line for seen in last_words if isinstance(seen.what, Error)]
        others = (line for one in group[1:MOST_EVIDENCE] for line in self._evidence(one))
        lines = (*stated, *self._evidence(first), *(seen.line for seen in last_words), *others, *more)
        is_summary = bool(witness.stack and witness.stack.role == "launcher" and first.kind == "symptom")
        ranks = sorted({rank for one in group for rank in self._run.processes.ranks_of(one.seen)})
        # A rank dies once, however often its traceback is relayed.
        once_each = ranks and first.stack and first.stack.role == "rank" and standing != "survived"
        finding = Finding(
            id=first.id,
            title=signature.title if signature else unknown.title(first),
            confidence=max((one.confidence for one in group), key=CONFIDENCE_ORDER.__getitem__),
            evidence=tuple(dict.fromkeys(lines))[:MOST_EVIDENCE],
            standing=standing,
            kind=first.kind,
            explanation=signature.explanation if signature else "",
            remarks=remarks,
            advice=self.advice(signature, first.text, details) if signature else (),
            details=details,
            exception=None if is_summary else witness.exception,
            message=shortened(first.message, _LONGEST_MESSAGE),
            frame=frames[-1] if frames else library,
            frame_of=_whose_place(first, witness, own) if frames or library else None,
            package=None if frames else package,
            user_frames=frames,
            origin=witness.stack.origin
            if witness.stack and witness.stack.origin not in ("torchrun summary", f"rank {rank}", f"process {rank}")
            else None,
            ranks=tuple(ranks),
            hosts=tuple(sorted({host for one in group if (host := _host(one))})),
            count=len(ranks) if once_each else sum(map(_count, group)),
            described=first.described,
            fault=signature.fault if signature else "unknown",
            retry="maybe" if details.get("case") == gpu_memory.OTHER_PROCESS else first.retry,
            sources=signature.sources if signature else (),
        )
        if first.analysis == gpu_memory.NAME:
            return gpu_memory.named_for(self.context.get("accelerator"), finding)
        if signature or standing == "survived":
            return finding
        raiser = stack if stack and stack.fate == "snapshot" else witness.stack
        raised_in = package if raiser and raiser.frames and not raiser.frames[-1].user else None
        earlier = self._stacks.earlier_messages(first.stack)[:1] if first.stack else ()
        earlier = [line for line in earlier if line.text != first.line.text]
        remarks = (
            unknown.describe(finding, first, raised_in, self._run, self.serves) or "",
            *map(unknown.chained_to, earlier),
        )
        return replace(
            finding,
            remarks=tuple(filter(None, remarks)),
            advice=tuple(unknown.advise(finding, first, raised_in, self._run)),
        )

    def with_reason(self, finding: Finding, build: Failure, reason: Failure) -> Finding:
        """A failed build, quoted and advised on by its compiler's error."""
        details = {"case": builds.CASE, **finding.details}
        given = {name: shortened(value, _LONGEST_DETAIL) for name, value in reason.details.items()}
        first = self.advice(reason.signature, reason.text, given) if reason.signature else ()
        then = self.advice(build.signature, "", details) if build.signature else ()
        return replace(
            finding,
            evidence=tuple(dict.fromkeys((reason.line, *finding.evidence)))[:MOST_EVIDENCE],
            advice=first + then,
            retry=reason.retry,
        )

    def _place(self, failure: Failure) -> Stack | None:
        if failure.stack and (failure.stack.frames or not failure.signature):
            return self._stacks.showing_user_code(failure.stack)
        return self._stacks.dump_after(failure.line) if failure.signature else None

    def _user_frames(self, own: Sequence[Stack | None], failures: Sequence[Failure]) -> tuple[Frame, ...]:
        """Where its own stacks have none, those of a wrapper; and a compiler names the line that it was tracing."""
        stacks = (*own, *(one.stack for one in failures if one.error and one.error.wrapper))
        frames = next((one.frames for one in stacks if one and one.user_frame), ())
        if traced := next((one.error.user_code for one in failures if one.error and one.error.user_code), None):
            frames += self._shapes.mark_user_frames(Stack(traced, ()))
        return tuple(frame for frame in frames if frame.user)

    @staticmethod
    def _library_frame(stack: Stack | None) -> Frame | None:
        if stack is None or stack.role == "launcher" or stack.language != "python":
            return None
        called = takewhile(lambda frame: not frame.user, reversed(stack.frames))
        # `__getattr__` only refuses what its caller asked for.
        return next((frame for frame in called if "-packages" in frame.file and frame.function != "__getattr__"), None)

    def _analyse(self, group: Sequence[Failure]) -> tuple[Mapping[str, str], tuple[str, ...], tuple[Line, ...]]:
        """The details, remarks and further evidence of the signature's named analysis."""
        if group[0].analysis == gpu_memory.NAME:
            sizes = [one.error.sizes for one in group if one.error]
            return *gpu_memory.read_case(next((one for one in sizes if "free" in one), sizes[0] if sizes else {})), ()
        if group[0].analysis == loss.NAME and (divergence := self._divergence):
            return divergence.details, (divergence.remark,), (divergence.onset.line, divergence.last.line)
        return {}, (), ()

    def _evidence(self, failure: Failure) -> list[Line]:
        """The line that matched, and for an error that no signature knows, the rest of its message and chain."""
        lines = list(failure.exit.told or [failure.line]) if failure.exit else [failure.seen.line, failure.line]
        if failure.error and failure.error.left_open and failure.signature:
            lines.reverse()
        if failure.error and failure.kind == "symptom" and not failure.stack:
            lines += failure.error.lines[:2]
        elif failure.error and not failure.signature:
            lines += failure.error.lines[:2] if failure.stack or failure.error.form == "fatal" else ()
            lines += self._stacks.earlier_messages(failure.stack)[:2] if failure.stack else ()
            lines[:0] = _failed_assertion(failure.stack) if failure.stack else ()
        return lines

    def _last_words(self, failure: Failure, live: Sequence[Failure]) -> list[Observation]:
        """A process that ends without a traceback may have given the reason just above."""
        if failure.stops or failure.is_bystander:
            return []
        if failure.kind == "symptom" and not failure.exit:
            failure = next((one for one in live if one.exit and (one.exit.aborted or not one.exit.launcher)), failure)
        fatal = failure.error and failure.error.form == "fatal" and not failure.signature
        if failure.stack or not (failure.exit or fatal or failure.kind == "symptom"):
            return []
        above = self._fates.last_words(failure.seen)
        stated = [
            seen for seen in above if isinstance(seen.what, Error) and not (seen.what.warning or seen.what.wrapper)
        ]
        # A killed process has no last words, and its peers have many.
        if failure.exit and failure.exit.signal == SIGKILL and any(one.is_bystander for one in live):
            stated = [seen for seen in stated if seen.line.writer.key]
        if last := [seen for seen in stated[-_LAST_WORDS_SHOWN:] if not self._fates.went_on(seen, fatal=False)]:
            return last
        if not failure.exit:
            return []
        if failure.exit.aborted:  # it gives its reason first, and its launcher draws a rule below that
            above = [seen for seen in above if seen.line.text.strip("-")]
        elif failure.exit.launcher:  # any process may have printed an unlabelled line
            above = [seen for seen in above if seen.line.writer.task is not None]
        plain = takewhile(lambda seen: isinstance(seen.what, Output), reversed(above[-_LAST_WORDS_SHOWN:]))
        return list(plain)[::-1]


def _failed_assertion(stack: Stack) -> list[Line]:
    """A library's bare `assert` has no message but its condition, and `at` shows only the user's line."""
    last = stack.frames[-1] if stack.frames else None
    if last is None or last.user or stack.message or stack.exception != "AssertionError":
        return []
    return [line for line in stack.lines if line.text.strip() == last.code][-1:]


def _whose_place(failure: Failure, witness: Failure, own: Stack | None) -> str | None:
    """Of an error that only reports another process's end."""
    if failure.exit and not (own or failure.stops):
        return _NOTICED
    if failure.kind != "symptom" or failure.signature is None or failure.stops:
        return None
    if failure.is_bystander:
        return "a rank that lost its peer"
    passed_on = witness.error is not None and witness.error.wrapper and not (failure.stack or failure.exit)
    return _NOTICED if passed_on or failure.is_in(_WORKER_LOST) else None


def _count(failure: Failure) -> int:
    if failure.stack:
        return max(failure.stack.count, failure.stack.lines[0].repeats) if failure.stack.lines else 1
    return failure.line.repeats * (1 + len(failure.line.copies))


def _host(failure: Failure) -> str | None:
    named = failure.details.get("host") or failure.details.get("node")
    # A job that is ended from outside hears of it on a healthy host.
    return named if named or failure.stops else failure.seen.writer.host or failure.line.writer.host
