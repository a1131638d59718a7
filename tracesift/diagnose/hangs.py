"""Matches `[[stacks]]` clauses against where the processes stood, and holds the `workers` analysis."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence

from tracesift.diagnose.analysis import Analysis
from tracesift.diagnose.hit import Hit, Weight
from tracesift.diagnose.interrupts import was_interrupted
from tracesift.diagnose.pace import Pace
from tracesift.model.log import Line
from tracesift.model.run import Run
from tracesift.model.signature import CONFIDENCE_ORDER, UNSEEN
from tracesift.model.stacks import Stack
from tracesift.signatures import Database
from tracesift.signatures.shapes import ShapeMatcher, workers_fit
from tracesift.text.english import number_ranges, plural
from tracesift.text.patterns import LazyPattern

_MOST_WORKER_NUMBERS = 100_000
_MOST_THREADS = 100  # faulthandler prints no more
_LINES_BEFORE_A_DUMP = 3
_SAYS_IT_HANGS = LazyPattern(
    r"(?i)\b(?:hangs?|hung|hanging|stuck|stall(?:s|ed)|freez\w+|froze|frozen|dead-?lock\w*|forever|indefinitely"
    r"|never (?:returns|ends|finishes)|no progress|stops responding)\b|卡住|卡死"
)
_SAYS_IT_WAS_STOPPED = LazyPattern(r"(?i)\b(?:ctrl|control)\W{0,3}c\b|\bI (?:stop|interrupt|kill)")


class Scene:
    """Where each process stood when it was interrupted or sampled."""

    def __init__(self, run: Run, shapes: ShapeMatcher, interrupted: bool) -> None:
        # A dump that comes with a crash shows where threads happened to be, not where they were stuck.
        crashed = any(end.signal and end.launcher is None for end in run.exits) and not interrupted
        crashed = crashed or any("Fatal Python error" in event.text for event in run.events)
        remarks = [event.text[:2000] for event in run.events if event.kind == "prose"]
        said_to_hang = any(map(_SAYS_IT_HANGS.search, remarks))
        interrupted = interrupted or said_to_hang or any(map(_SAYS_IT_WAS_STOPPED.search, remarks))
        first_words: dict[object, Stack] = {}
        for index, stack in enumerate(run.stacks):
            sampled = stack.fate == "snapshot" and stack.origin is None and not stack.message and not crashed
            if sampled or was_interrupted(stack) or (interrupted and stack.lacks_end):
                # A later link of the chain shows only the clean-up that the Ctrl-C set off.
                first_words.setdefault(index if sampled or stack.process < 0 else (stack.process,), stack)
        self.stacks = list(first_words.values())
        self._shapes = shapes
        self._dumps = [stack for stack in run.stacks if stack.fate == "snapshot" and stack.language == "python"]
        leads = [stack for stack in self.stacks if stack.role in ("main", "rank")]
        self.mains = [stack for stack in leads if stack.fate != "ignored"] or leads
        self.suspected = said_to_hang or any(stack.fate == "snapshot" for stack in self.stacks)

    def dump_after(self, line: Line) -> Stack | None:
        """The current or the main thread's stack, where faulthandler dumped it straight after this line."""
        index = bisect_right(self._dumps, line.position, key=lambda stack: stack.lines[0].position)
        following = self._dumps[index : index + _MOST_THREADS]
        if not following or following[0].lines[0].position - line.position > _LINES_BEFORE_A_DUMP:
            return None
        threads = [stack for stack in following if stack.process == following[0].process]
        return min(threads, key=lambda stack: ("Current" not in stack.lines[0].text, stack.role == "thread"))

    def shape(self, stack: Stack) -> str | None:
        shape = self._shapes.shape_of(stack)
        return shape.name if shape else None

    def workers(self, main: Stack, main_shapes: Sequence[str]) -> list[Stack]:
        """A native dump does not show its role, so any other process in one counts as a worker."""
        key = main.lines[0].writer.key
        return [
            stack
            for stack in self.stacks
            if (stack.role == "worker" and (stack.fate == "snapshot" or stack.lines[0].writer.key in (key, "")))
            or (stack.language == "native" and stack.role == "main" and self.shape(stack) not in main_shapes)
        ]


def hang_hits(run: Run, scene: Scene, pace: Pace, database: Database) -> list[Hit]:
    if not scene.stacks or pace.advancing:
        return []
    by_shape: dict[str | None, list[Stack]] = defaultdict(list)
    for stack in scene.mains:
        by_shape[scene.shape(stack)].append(stack)
    if not any(stack.role in ("main", "rank") for stack in run.stacks):
        by_shape[UNSEEN] = [stack for stack in scene.stacks if stack.role == "worker"][:1]
    hits: list[Hit] = []
    for signature in database:
        for rule in signature.stacks:
            mains = [stack for shape in rule.main for stack in by_shape.get(shape, ())]
            if not mains or (rule.stalled and not pace.stall_seconds) or (rule.suspected and not scene.suspected):
                continue
            workers = scene.workers(mains[0], rule.main)
            if workers_fit(rule, {scene.shape(stack) for stack in workers}):
                odd = [stack for stack in workers if scene.shape(stack) in rule.some_worker]
                weight = Weight.HUNCH if rule.confidence == "low" else Weight.SYMPTOM
                for main in mains:
                    hit = Hit(
                        _standing_line(main), signature, rule.confidence, weight, exception=main.exception, stack=main
                    )
                    hit.evidence += (_standing_line(main, in_user_code=False),)
                    hit.evidence += (pace.stalled_at.line,) if pace.stalled_at else ()
                    hit.evidence += tuple(_standing_line(stack, rule.at == "worker") for stack in (odd or workers)[:1])
                    hit.place = odd[0] if odd and rule.at == "worker" else main
                    hits.append(hit)
                break
    best = max(hits, key=lambda hit: CONFIDENCE_ORDER[hit.confidence], default=None)
    rivals = [hit for hit in hits if best and hit.confidence == best.confidence]
    explained = {found for hit in rivals for found in hit.explains}
    return [hit for hit in rivals if hit.id not in explained]


def _standing_line(stack: Stack, in_user_code: bool = True) -> Line:
    """The line that prints the innermost of the user's frames, or else the innermost frame."""
    frame = (in_user_code and stack.user_frame) or stack.frames[-1]
    name = frame.file.replace("\\", "/").rpartition("/")[2]
    lines = [line for line in stack.lines if name in line.text and str(frame.line or "") in line.text]
    return lines[-1] if lines else stack.lines[0]


def describe_workers(run: Run, scene: Scene) -> Analysis:
    workers = [stack for stack in scene.stacks if stack.role == "worker"]
    shapes = Counter(scene.shape(stack) for stack in workers)
    names = {header.name for header in run.announced if header.role == "worker"}
    remarks = []
    if not scene.mains:
        remarks.append("The main process printed no stack, so the log does not prove that it was waiting.")
    if shapes["queue-lock"] and not shapes["queue-read"]:
        remarks.append(
            "No holder of the queue's lock printed a stack: it died with the lock, or its output is missing."
        )
    if len(names) > len(workers):
        seen = f"{len(workers):,}" if workers else "none"
        remarks.append(f"{plural(len(names), 'worker')} announced, and {seen} seen with a stack.")
    if gaps := _gaps(names):
        remarks.append(
            f"Missing from the workers' numbering: {number_ranges(gaps)}. A dead or frozen one prints nothing."
        )
    return Analysis(tuple(remarks), {"workers_announced": str(len(names)), "workers_seen": str(len(workers))})


def _gaps(names: set[str]) -> set[int]:
    numbered = [match for name in names if (match := re.fullmatch(r"(.*\D)(\d{1,9})", name))]
    numbers = {int(match[2]) for match in numbered}
    if len({match[1] for match in numbered}) != 1 or max(numbers) - min(numbers) > _MOST_WORKER_NUMBERS:
        return set()
    return set(range(min(numbers), max(numbers))) - numbers
