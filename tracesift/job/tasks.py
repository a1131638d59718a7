"""Tells that a death ended one of several tasks which log their steps side by side, with no label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tracesift.job.events import ends_a_process, is_stop
from tracesift.model.observations import Interrupted, Observation, Step
from tracesift.text.patterns import without_numbers

_LINES_LOOKED_AT = 60  # on each side of the death
_LINES_TO_THE_NEXT_STEP = 10  # more would be a new start
_FEWEST_STEPS = 3  # a rank gets less far without its peer


@dataclass(slots=True)
class _Task:
    """Steps of one wording whose counter only rises."""

    wording: str
    step: Step  # its last
    positions: list[int]


def ends_one_task(observations: Sequence[Observation], index: int) -> bool:
    """Whether one of the counters that rose side by side stops short at this death, while another rises on."""
    death = observations[index]
    if death.writer.key or not ends_a_process(death) or is_stop(death) or isinstance(death.what, Interrupted):
        return False
    if not any(isinstance(seen.what, Step) for seen in observations[index : index + _LINES_TO_THE_NEXT_STEP]):
        return False
    near = _tasks(observations[max(0, index - _LINES_LOOKED_AT) : index + _LINES_LOOKED_AT])
    tasks = [task for task in near if task.positions[0] < death.first]
    stopped = [task for task in tasks if task.positions[-1] < death.last and _stops_short(task)]
    going = [task for task in tasks if sum(at > death.last for at in task.positions) >= _FEWEST_STEPS]
    return any(_side_by_side(one, other) for one in stopped for other in going)


def _tasks(observations: Iterable[Observation]) -> list[_Task]:
    """Each step goes to the task that is nearest behind it. A bar is drawn again at one count, so it tells nothing."""
    tasks: list[_Task] = []
    for seen in observations:
        step = seen.what
        if isinstance(step, Step) and step.loss and step.counters and step.elapsed is None and not seen.writer.key:
            wording = without_numbers(seen.line.text)
            alike = (task for task in tasks if task.wording == wording and task.step.total == step.total)
            behind = (task for task in alike if task.step.counters < step.counters)
            if task := max(behind, key=lambda task: (task.step.counters, task.positions[-1]), default=None):
                task.step = step
                task.positions.append(seen.first)
            else:
                tasks.append(_Task(wording, step, [seen.first]))
    return tasks


def _stops_short(task: _Task) -> bool:
    return len(task.positions) > 1 and task.step.counters[-1] != task.step.total


def _side_by_side(one: _Task, other: _Task) -> bool:
    """As opposed to one epoch after another."""
    return one.wording == other.wording and any(one.positions[0] < at < one.positions[-1] for at in other.positions)
