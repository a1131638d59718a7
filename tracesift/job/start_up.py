"""The lines with which a program starts. When they come again after its death, it was started again."""

from collections import Counter

from tracesift.model.log import Line

_LINES = 3
_SHORTEST_LINE = 12


class StartUp:
    """Of one run, and of the runs before it in the same stream."""

    def __init__(self, earlier: "StartUp | None" = None) -> None:
        self._earlier: set[str] = earlier._earlier if earlier else set()
        self._earlier.update(earlier._own if earlier else ())
        self._own: dict[str, str] = {}  # each one's writer
        self._copies: Counter[tuple[str, str]] = Counter()  # by text and writer
        # These came again while the program was working, or may be what a shell script says after each death.
        self._routine: set[str] = earlier._routine if earlier else set()
        self._prologue: set[str] = earlier._prologue if earlier else set()
        self._is_first = earlier is None
        self._doubted = 0
        self._has_begun = self._has_echoed = earlier is None

    def __contains__(self, text: str) -> bool:
        return text in self._own or text in self._earlier

    def see(self, line: Line, *, working: bool) -> None:
        text = line.text
        if not (self._has_echoed or working) and text in self._earlier and text not in self._routine:
            # The program starts here. What came since the last death was that death's tail.
            self._has_begun = self._has_echoed = True
            self._own, self._doubted = {}, 0
        if text in self._own:
            if working:
                self._routine.add(text)
        elif len(self._own) < _LINES + self._doubted and is_distinctive(text):
            self._own[text] = line.writer.key
            self._doubt_until_begun(line)
        else:
            return
        self._copies[text, line.writer.key] += 1

    def see_aside(self, line: Line) -> bool:
        """Whether the job script printed this before its program's first line too, as it may a list of its GPUs."""
        if self._is_first and not self._own and is_distinctive(line.text):
            self._prologue.add(line.text)
        return line.text in self._prologue

    def _doubt_until_begun(self, line: Line) -> None:
        """A later run starts straight below the last one's death, so its first plain lines may not be its own."""
        self._has_begun |= line.level is not None or is_a_warning(line) or self._doubted == _LINES
        if not self._has_begun:
            self._routine.add(line.text)
            self._doubted += 1

    def may_be_flushed(self, line: Line) -> bool:
        """Whether the dead process may have left this one in its buffer."""
        return (line.text in self._routine or line.text not in self._own) and not is_a_warning(line)

    def is_printed_once(self, line: Line) -> bool:
        """By this writer and through no buffer, so that it is no line that each of its peers prints."""
        once = self._own.get(line.text) == line.writer.key and self._copies[line.text, line.writer.key] == 1
        return once and (line.level is not None or is_a_warning(line))

    def came_from_the_dead(self, line: Line, deaths: int) -> bool:
        """Whether all that printed this one under its label are among so many dead."""
        return 0 < self._copies[line.text, line.writer.key] <= deaths and line.text not in self._routine


def is_distinctive(text: str) -> bool:
    return len(text.strip(" =-*#+|")) >= _SHORTEST_LINE and text[0] != " "


def is_a_warning(line: Line) -> bool:
    """Python writes those to standard error."""
    return "Warning: " in line.text
