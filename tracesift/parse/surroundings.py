"""What the lines around an error tell of it: whether it ended its process, was caught, or is only quoted."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from tracesift.model.log import Line
from tracesift.model.stacks import Stack
from tracesift.parse.markers import NO_MARKS, Marks
from tracesift.parse.messages import Printed
from tracesift.text.patterns import LazyPattern

LINES_OF_A_HYDRA_ERROR = 8
_LINES_OF_A_WARNING = 200
# Python prints a warning's place, its text, and then the source line that gave it.
_WARNING_EDGE = LazyPattern(r"\S.{0,400}:\d+: \w{0,40}Warning:|  warnings\.warn\(")


class Surroundings:
    """Within one passage."""

    def __init__(self, lines: Sequence[Line], marks: Mapping[str, Marks]) -> None:
        self._lines, self._marks = lines, marks

    def around(self, line: Line, above: int, below: int) -> Sequence[Line]:
        index = bisect_left(self._lines, line.position, key=lambda other: other.position)
        return self._lines[max(0, index - above) : index + below + 1]

    def own_lines(self, line: Line, count: int) -> list[Line]:
        """The same writer's, among so many lines below this one, or above it if the count is negative."""
        near = self.around(line, max(0, -count), max(0, count))
        return [other for other in near if other is not line and other.writer.key == line.writer.key]

    def marked(self, kind: str, lines: Iterable[Line]) -> bool:
        return any(kind in self._marks.get(line.text, NO_MARKS) for line in lines)

    def is_ignored(self, first: Line) -> bool:
        above = [line for line in self.own_lines(first, -2) if line.text.strip()]
        return self.marked("ignored-below", above[-1:])

    def ended(self, printed: Printed) -> bool:
        above = [*self.own_lines(printed.stack.lines[0], -3), *printed.stack.lines[1:2]] if printed.stack else ()
        below = self.own_lines(printed.line, LINES_OF_A_HYDRA_ERROR) if printed.raised else ()
        return self.marked("ends-below", above) or self.marked("ended-above", below)

    def follows_an_unanswered_prompt(self, stack: Stack) -> bool:
        """pdb shows its line and a prompt. It ends the prompt's line itself only when there is no input to read."""
        above = [line.text.rstrip() for line in self.around(stack.lines[0], 2, 0)[:-1]]
        return len(above) == 2 and above[0].startswith("-> ") and above[1] == "(Pdb)"

    def shows_its_catch(self, stack: Stack) -> bool:
        return bool(self._catches) and any(line.position in self._catches for line in stack.lines)

    def is_in_a_warning(self, stack: Stack) -> bool:
        edges = self._warning_edges
        index = bisect_left(edges, stack.lines[0].position, key=lambda line: line.position)
        if not 0 < index < len(edges) or edges[index].number - edges[index - 1].number > _LINES_OF_A_WARNING:
            return False
        return not edges[index - 1].text.startswith(" ") and edges[index].text.startswith(" ")

    @cached_property
    def _catches(self) -> set[int]:
        return {line.position for line in self._lines if line.text[:1] == ">" and self.marked("caught-here", [line])}

    @cached_property
    def _warning_edges(self) -> list[Line]:
        return [line for line in self._lines if "arning" in line.text and _WARNING_EDGE.match(line.text)]
