"""Tells what an error's handler prints on its way out from work that shows that the job went on."""

from collections.abc import Iterable

from tracesift.job.events import is_nearly_done
from tracesift.model.observations import Error, Observation, Saved, Step

_LINES_TO_A_SAVE = 3
_LINES_OF_A_HANDLER = 10
_LINES_FROM_A_STEP = 2  # a logger's record may stand between


def printed_by_handlers(observations: Iterable[Observation]) -> set[int]:
    """By position: a save straight below a traceback, and all that follows one which cut the training short."""
    positions = set()
    step: Observation | None = None
    saves_until = all_until = -1
    for seen in observations:
        what = seen.what
        if isinstance(what, Step):
            if what.training:
                step, saves_until, all_until = seen, -1, -1
        elif isinstance(what, Error) and what.stack:
            done = is_nearly_done(step.what) if step and isinstance(step.what, Step) else None
            if not done:
                saves_until = -1 if what.stack.role == "thread" else seen.last + _LINES_TO_A_SAVE
                if step and done is not None and seen.first - step.last <= _LINES_FROM_A_STEP:
                    all_until = seen.last + _LINES_OF_A_HANDLER
        elif seen.first <= (max(saves_until, all_until) if isinstance(what, Saved) else all_until):
            positions.add(seen.first)
    return positions
