"""Shares the limits on kept lines among the sources of one job, so that a noisy one leaves room for the others."""

from tracesift.read.kept import choose_lines
from tracesift.read.lines import kept_limit_in_words
from tracesift.read.sources import RawSource
from tracesift.read.state import ReadState


class LineBudget:
    def __init__(self, state: ReadState) -> None:
        self._state = state
        self._sources: list[RawSource] = []
        self._weights: list[float] = []  # each source's share of the limits
        self._total = 0.0
        self._most = 1.5  # with slack, so that the trimming is rare
        self._cut: set[int] = set()

    def __len__(self) -> int:
        return len(self._sources)

    def add(self, source: RawSource) -> None:
        self._sources.append(source)
        self._weights.append(self._weigh(source))
        self._total += self._weights[-1]
        if self._total > self._most:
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
        """Cuts the biggest sources down to one size."""
        room = fair = 1.0
        for done, weight in enumerate(sorted(self._weights)):
            fair = room / (len(self._weights) - done)
            if weight > fair:
                break
            room -= weight
        for index, weight in enumerate(self._weights):
            if weight > fair:
                _shorten(self._sources[index], fair / weight)
                self._weights[index] = self._weigh(self._sources[index])
                self._cut.add(index)
        self._total = sum(self._weights)
        self._most = max(self._most, 1.25 * self._total)  # what no cut may take can be more than the limits


def _shorten(source: RawSource, share: float) -> None:
    lines, folds = source.lines, source.folds
    folded = {*folds.originals, *folds.first_lines} if folds else ()
    # Lines go by their index, since a document's lines may share a number.
    kept = choose_lines(
        range(len(lines)),
        [line.text.encode(errors="replace") for line in lines],
        share,
        [index for index, line in enumerate(lines) if line.number in folded],
    )
    lines[:] = [
        line if not index or index - 1 in kept else line._replace(after_gap=True)
        for index, line in enumerate(lines)
        if index in kept
    ]
