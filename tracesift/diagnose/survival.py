"""Sorts a run's failures into those that it got past and those that it did not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from tracesift.diagnose.failures import Claim, Failure
from tracesift.diagnose.stacks import Stacks
from tracesift.job import Run
from tracesift.job.events import is_refusal
from tracesift.job.fate import LINES_OF_A_LAST_BURST, Fates
from tracesift.job.stretch import LINES_OF_AN_ENDING, MANY_LINES
from tracesift.model.observations import Error, Observation, Output, Step

_LINES_AFTER_LAST_WORDS = 3
_REPEATS_OF_A_ROUTINE = 3


class Survival(NamedTuple):
    live: list[Failure]
    survived: list[Failure]


def sort_out(failures: Sequence[Failure], run: Run, stacks: Stacks, fates: Fates) -> Survival:
    stopped = fates.was_stopped
    live: list[Failure] = []
    survived: list[Failure] = []
    got_past: set[object] = set()
    chronic = _chronic(failures)
    outlived = _outlived_repeats(failures, run, fates)
    for failure in failures:
        # The links of a chain share the fate of its last one.
        seen = (failure.stack and stacks.last_link(failure.stack)) or failure.seen
        fatal, goes_on = _is_fatal(failure, seen, fates), isinstance(seen.what, Error) and seen.what.goes_on
        # A sweep whose every trial raises the same error has got past nothing.
        routine = not (fatal or fates.has_exits or is_refusal(seen)) and (run.has_trained or not failure.stack)
        if failure.claim == Claim.LAST_WORDS:
            if not (stopped or failure.wording in chronic or failure in outlived) and _are_last_words(failure, fates):
                live.append(failure)
        elif failure.by_a_shell and not stopped and _are_last_words(failure, fates):
            live.append(replace(failure, claim=min(failure.claim, Claim.LAST_WORDS)))
        elif (
            failure in outlived
            or _went_on(failure, seen, fatal, fates)
            or (_place(failure) in got_past and (goes_on or routine or fates.logged_a_step(seen)))
        ):
            # What the run has outlived before does not end it the next time.
            if not fates.started_over(seen):
                got_past.update((_place(failure), failure.wording))
            survived.append(failure)
        elif fatal and goes_on and failure.stack:
            live.append(_weakened(failure, Claim.CAUGHT))
        elif fatal or failure.exit or failure.stops:
            live.append(failure)
        else:
            live.append(_weakened(failure, _claim_if_caught(failure, seen, run, fates, stopped)))
    live, survived = _reconciled(live, survived, fates)
    return Survival([], survived + live) if _are_all_shrugged_off(live, run, fates) else Survival(live, survived)


def _reconciled(live: list[Failure], survived: list[Failure], fates: Fates) -> Survival:
    """An error that is printed several times has one fate: a death's if there is one, or else its last copy's."""
    if death := next((one for one in live if one.uncaught and one.stack and one.id), None):
        moved = {one: None for one in survived if _is_part_of(one, death, fates)}
        return Survival([*live, *moved], [one for one in survived if one not in moved])
    lasts = {(one.line.source, one.wording): one.seen.first for one in survived if one.stack}
    caught = (one for one in live if one.stack and one.claim == Claim.CAUGHT) if lasts else ()
    moved = {one: None for one in caught if lasts.get((one.line.source, one.wording), -1) > one.seen.first}
    return Survival([one for one in live if one not in moved], [*moved, *survived])


def _is_part_of(failure: Failure, death: Failure, fates: Fates) -> bool:
    """What is printed after a death does not show that the job got past the errors which announced that death."""
    related = failure.id == death.id or death.id in failure.explains or failure.id in death.explains
    return related and failure.claim != Claim.WARNING and fates.no_work_between(failure.seen, death.seen)


def _is_fatal(failure: Failure, last_link: Observation, fates: Fates) -> bool:
    """A symptom without a traceback, such as an abort, ends its process, unless a logger tells it and logs on."""
    uncaught = isinstance(last_link.what, Error) and last_link.what.uncaught
    bare = failure.kind != "cause" and not failure.stack
    caught = bare and failure.kind == "symptom" and failure.line.level == "error" and fates.kept_logging(last_link)
    return failure.claim != Claim.WARNING and (uncaught or (bare and not caught))


def _weakened(failure: Failure, claim: Claim) -> Failure:
    return replace(failure, claim=max(failure.claim, claim))


def _are_all_shrugged_off(live: Sequence[Failure], run: Run, fates: Fates) -> bool:
    """A process that outlived its last error outlived those that it caught before."""
    lasts = {(one.line.source, run.processes.of(one.seen)): one for one in live if one.claim >= Claim.CAUGHT}
    decisive = [one for one in live if one.claim != Claim.CAUGHT or not one.stack] + list(lasts.values())
    return all(_is_shrugged_off(failure, fates) for failure in decisive)


def _chronic(failures: Sequence[Failure]) -> set[str]:
    """Errors that were logged long before the end too, and so did not bring it about."""
    firsts: dict[tuple[str, str], int] = {}
    logged = ((one.wording, one.line) for one in failures if one.claim == Claim.LAST_WORDS)
    return {
        text
        for text, line in logged
        if line.number - firsts.setdefault((text, line.source), line.number) > LINES_OF_A_LAST_BURST
    }


def _outlived_repeats(failures: Sequence[Failure], run: Run, fates: Fates) -> set[Failure]:
    """A lone process that prints one error again and again catches it for each item. Only the last can be its end."""
    repeats: dict[object, list[Failure]] = defaultdict(list)
    for one in failures:
        if one.claim in (Claim.LAST_WORDS, Claim.WARNING) and one.kind == "cause" and not one.stack:
            repeats[one.line.source, one.line.writer, one.id or one.wording].append(one)
    many = [
        group for group in repeats.values() if len(group) >= _REPEATS_OF_A_ROUTINE and fates.printed_on(group[-1].seen)
    ]
    return set() if not many or run.processes.share_a_stream or fates.has_exits else set(chain.from_iterable(many))


def _place(failure: Failure) -> object:
    if failure.stack and failure.stack.integrity == "whole":
        return failure.exception, failure.stack.frames
    # Ray folds a repeated traceback's frames away, in part or all, and leaves its last line if that differs.
    return failure.wording if failure.exception else failure.text


def is_only_a_mention(failure: Failure, run: Run, fates: Fates) -> bool:
    """Whether a failure's name stands in the output of a run that went on."""
    printed = isinstance(failure.seen.what, Error)
    return (printed and fates.went_on(failure.seen, fatal=False)) or (
        bool(run.count(Step)) and fates.has_finish(failure.seen)
    )


def _went_on(failure: Failure, seen: Observation, fatal: bool, fates: Fates) -> bool:
    if fates.went_on(seen, fatal):
        return True
    if isinstance(seen.what, Error) and seen.what.goes_on and not fatal and fates.said_farewell(seen):
        return True
    error = failure.error
    if error is None or error.stack or error.exception or fatal or failure.stops:
        return False
    # A shell script says farewell after a crash too, so that clears only what was never shown to be an error.
    cleared = fates.said_farewell(seen) and _is_mild(failure, error, seen, fates)
    return cleared or (error.goes_on and not (error.retries or fates.has_exits))


def _is_mild(failure: Failure, error: Error, seen: Observation, fates: Fates) -> bool:
    if failure.line.level == "info":
        return True
    return failure.claim == Claim.WARNING and (
        error.warning or error.goes_on or fates.lines_after(seen) > _LINES_AFTER_LAST_WORDS
    )


def _are_last_words(failure: Failure, fates: Fates) -> bool:
    seen = failure.seen
    if fates.went_on(seen, fatal=False) or fates.did_other_work(seen) or (failure.error and failure.error.goes_on):
        return False
    if (failure.by_a_shell or (failure.error and failure.error.chore)) and fates.ran_a_program(seen):
        return False
    if fates.logged_much(seen) or fates.lines_after(seen, _LINES_AFTER_LAST_WORDS + 1) > _LINES_AFTER_LAST_WORDS:
        return False
    if fates.follows_an_exit(seen) or fates.heads_a_traceback(seen):
        return False
    return fates.has_exits or not fates.kept_logging(seen)


def _claim_if_caught(failure: Failure, seen: Observation, run: Run, fates: Fates, stopped: bool) -> Claim:
    stack = failure.stack
    in_a_librarys_thread = (
        stack and stack.role == "thread" and not (stack.user_frame or failure.signature or failure.feeds)
    )
    if in_a_librarys_thread and run.count(Output) + run.count(Step) > LINES_OF_AN_ENDING:
        return Claim.WARNING
    printed = fates.lines_after(seen) + (len(failure.error.lines) if failure.error and not stack else 0)
    worked = fates.did_other_work(seen)
    # A request's error ends no server, nor a skipped item a loop, and a job that was stopped was still there.
    what = seen.what
    lived = stopped or (isinstance(what, Error) and (what.in_a_request or bool(what.stack and what.goes_on)))
    if worked or printed >= (LINES_OF_AN_ENDING if lived else MANY_LINES) or fates.kept_logging(seen):
        # Peers may log on as they wait for the one that failed.
        lived = lived or (fates.kept_logging(seen) and not (fates.has_exits or run.processes.share_a_stream))
        sure = failure.confidence == "high" and not (lived or worked)
        return Claim.CAUGHT if sure else Claim.OUTLIVED
    return Claim.CAUGHT if stack and not (isinstance(seen.what, Error) and seen.what.uncaught) else failure.claim


def _is_shrugged_off(failure: Failure, fates: Fates) -> bool:
    """With nothing worse in the run, an error after which the process printed on did not end it."""
    if failure.claim == Claim.WARNING:
        # A shell's complaint may be followed by a scheduler's closing lines.
        seen, by_a_shell = failure.seen, failure.by_a_shell
        return (
            not failure.signature
            or fates.did_other_work(seen)
            or (fates.ran_a_program(seen) if by_a_shell else fates.lines_after(seen) > _LINES_AFTER_LAST_WORDS)
            or fates.kept_logging(seen)
        )
    bare = failure.exception is not None and failure.stack is None
    return failure.claim == Claim.OUTLIVED and not (bare and not fates.did_other_work(failure.seen))
