"""Shares the limits on kept lines among the sources of one job, so that a noisy one cannot crowd out the others."""

from tracesift.read.sources import RawSource, kept_limit_in_words
from tracesift.read.state import ReadState

_CROWD = 50_000  # lines


class Shares:
    def __init__(self, state: ReadState) -> None:
        self._state = state
        self._sources: list[RawSource] = []
        self._weights: list[float] = []  # each source's share of the limits
        self._total = 0.0
        self._lines_seen = 0
        self._cut: set[int] = set()

    @property
    def crowded(self) -> bool:
        return self._lines_seen > _CROWD

    def __len__(self) -> int:
        return len(self._sources)

    def add(self, source: RawSource) -> None:
        self._sources.append(source)
        self._weights.append(self._weigh(source))
        self._total += self._weights[-1]
        self._lines_seen += len(source.lines)
        if self._total > 1.5:  # with slack, so that the trimming is rare
            self._trim()

    def sources(self) -> list[RawSource]:
        if self._total > 1 and len(self._sources) > 1:
            self._trim()
        for index in sorted(self._cut):
            predicate = f"had its middle left out: the input is past {kept_limit_in_words(self._state)}"
            self._state.note("read in part", self._sources[index].name, predicate)
        return self._sources

    def _weigh(self, source: RawSource) -> float:
        limits = self._state.limits
        size = sum(len(line.text) for line in source.lines)
        return max(len(source.lines) / limits.kept_lines, size / limits.kept_bytes)

    def _trim(self) -> None:
        """Cuts the biggest sources down to one size. Failures come last, so each keeps more of its end."""
        room = fair = 1.0
        for done, weight in enumerate(sorted(self._weights)):
            fair = room / (len(self._weights) - done)
            if weight > fair:
                break
            room -= weight
        for index, weight in enumerate(self._weights):
            if weight > fair:
                lines = self._sources[index].lines
                count = int(len(lines) * fair / weight)
                del lines[count // 4 : len(lines) - (count - count // 4)]
                if count:
                    lines[count // 4] = lines[count // 4]._replace(after_gap=True)
                self._weights[index] = self._weigh(self._sources[index])
                self._cut.add(index)
        self._total = sum(self._weights)
