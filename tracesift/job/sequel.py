"""What follows the last observation that is surely a run's own: the dead process's flush, or the next program."""

from dataclasses import dataclass, field

from tracesift.job.start_up import is_a_warning
from tracesift.model.log import QUIET_LEVELS
from tracesift.model.observations import LAUNCHER, Observation, Output, Step
from tracesift.text.patterns import without_numbers

LINES_OF_DEATH_THROES = 20
_RECORDS_OF_A_START_UP = 3
_RECORDS_OF_A_PROGRAM = 5  # more than a process logs as it exits
_LINES_OF_A_PROGRAM = 100  # more than a script or a scheduler prints at the end


@dataclass(slots=True)
class Sequel:
    start: int  # among the observations
    lines: int = 0
    results: int = 0
    new_steps: int = 0  # that cannot be the earlier run's
    echoes_start_up: bool = False
    echoes_the_dead: bool = False  # which a worker's flush can do too
    echoes_the_script: bool = False  # what it printed before it started the program
    sets_up: bool = False
    bar_moves: int = 0  # states that only a living process can have drawn
    _bars: dict[object, Step] = field(default_factory=dict)  # the last state of each that is no training loop
    _records: set[str] = field(default_factory=set)  # which no buffer can have held back

    @property
    def has_live_bars(self) -> bool:
        return self.bar_moves > 1

    @property
    def has_logged(self) -> bool:
        """Then plain steps below are no flush of the dead process's."""
        return len(self._records) >= _RECORDS_OF_A_START_UP

    @property
    def may_be_last_words(self) -> bool:
        """Of the dead process or its helpers, such as the rest of a long message."""
        started = self.echoes_start_up or self._records or self.bar_moves or self.new_steps
        return not (self.lines or self.bar_moves) or (self.lines < LINES_OF_DEATH_THROES and not started)

    def shows_a_program(self, *, never_began: bool) -> bool:
        """`never_began`: the dead one had nothing to flush."""
        signs = self.lines >= _LINES_OF_A_PROGRAM, self.results > 1
        worked = any(signs) if never_began or self.echoes_the_dead else all(signs)
        return self.has_live_bars or len(self._records) >= _RECORDS_OF_A_PROGRAM or worked

    def see_record(self, seen: Observation) -> None:
        line = seen.line
        self.sets_up |= isinstance(seen.what, Output) and seen.what.sets_up and is_a_warning(line)
        is_live = line.level in QUIET_LEVELS or is_a_warning(line)
        if is_live and seen.writer != LAUNCHER and len(self._records) < _RECORDS_OF_A_PROGRAM:
            self._records.add(without_numbers(line.text))

    def see_farewell(self) -> None:
        """What was logged so far was a shutdown."""
        self._records.clear()

    def see_bar(self, loop: object, step: Step, before: Step | None) -> None:
        """A dying process draws each of its open bars once more. It moves none, and starts none."""
        last = self._bars.get(loop)
        if last is None and before and before.counters <= step.counters and before.counters[-1] != before.total:
            return
        self._bars[loop] = step
        self.bar_moves += step.counters != last.counters if last else step.counters[-1] in (0, step.total)
