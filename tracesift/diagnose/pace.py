"""Where a run had got to, and whether it was still moving."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from tracesift.model.log import Line
from tracesift.model.report import Progress
from tracesift.model.run import Run, Step
from tracesift.text.patterns import LazyPattern

_SHORTEST_STALL = 8  # seconds
_STEPS_IN_A_STALL = 10
_TIMER = LazyPattern(r"Timeout \((\d{1,6}):(\d\d):(\d\d(?:\.\d{1,6})?)\)!$")  # faulthandler's
_CHECKPOINT = LazyPattern(
    r"(?i)\b(?:sav(?:ed|ing)|wrote|writing)\b[^/\\]{0,60}?(?<![\w./\\-])['\"]?"
    r"(?P<path>[\w./\\:=~-]{0,300}(?:\.(?:pth?|ckpt|safetensors|t7|h5|keras|params|pth\.tar)\b|(?:checkpoint|ckpt|global_step)[-_/=]?\d[\w./\\=-]{0,80}))"
)


class Pace(NamedTuple):
    stall_seconds: float | None = None
    advancing: bool = False
    stalled_at: Step | None = None


def final_pace(run: Run) -> Pace:
    """A progress bar is drawn once more as it closes, so its last two states show how long the last step took."""
    moved = run.last_step_position
    for event in run.events:
        if event.line.position >= moved and "Timeout (" in event.text and (timer := _TIMER.search(event.text[-60:])):
            return Pace(int(timer[1]) * 3600 + int(timer[2]) * 60 + float(timer[3]))
    bars = [step for step in run.steps if step.elapsed is not None]
    if len(bars) < 2:
        return Pace()
    last, before = bars[-1], bars[-2]
    if last.total != before.total or last.line.source != before.line.source or last.counters[-1] == last.total:
        return Pace()
    done, seconds = before.counters[-1], before.elapsed or 0
    waited = (last.elapsed or 0) - seconds
    step_time = seconds / done if done else _earlier_step_time(bars[:-2])
    expected = step_time * max(last.counters[-1] - done, 1)
    if waited >= max(_SHORTEST_STALL, _STEPS_IN_A_STALL * expected):
        return Pace(waited, stalled_at=last)
    closed = last.line.number == before.line.number and not _has_more_on_its_line(run.lines, last.line)
    return Pace(advancing=closed and last.counters[-1] > 0 and waited >= 0)


def _earlier_step_time(bars: Sequence[Step]) -> float:
    moved = next((bar for bar in reversed(bars) if bar.counters[-1]), None)
    # With no step to compare with, a slow start must not pass for a stall.
    return (moved.elapsed or 0) / moved.counters[-1] if moved else 6.0


def _has_more_on_its_line(lines: Sequence[Line], bar: Line) -> bool:
    index = bisect_right(lines, bar.position, key=lambda line: line.position)
    glued = any(line.number == bar.number and line.text.strip() for line in lines[index : index + 1])
    return glued or not bar.text.rstrip().endswith("]")


def last_progress(run: Run, stall_seconds: float | None = None, stalled_at: Step | None = None) -> Progress:
    labelled = [step for step in run.steps if step.label and step.training]
    # An epoch's summary line says less than the step just before it.
    exact = [step for step in labelled[-3:] if not (step.label.startswith("epoch") and "," not in step.label)]
    step = stalled_at or ((exact or labelled)[-1] if labelled else None)
    checkpoint, checkpoint_line = None, None
    for event in reversed(run.events):
        text = event.text[:1000]
        if (
            event.kind == "output"
            and ("av" in text or "rit" in text or "rote" in text)
            and (match := _CHECKPOINT.search(text))
        ):
            checkpoint, checkpoint_line = match["path"].rstrip("."), event.line
            break
    return Progress(
        step.label if step else None, step.line if step else None, checkpoint, checkpoint_line, stall_seconds
    )
