"""Holds the lines kept of one source, within the limits: the first regions, the last ones, and what is new between."""

from collections import deque

from tracesift.model.limits import Limits

_EARLY, _EARLY_OR_PINNED = 0.4, 0.5  # shares of the limits
_BATCH = 256


class Kept:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._batch = max(1, min(_BATCH, limits.kept_lines // 20))
        self._early: dict[int, bytes] = {}
        self._late: deque[tuple[int, list[bytes], float]] = deque()
        self._early_share = self._late_share = 0.0
        self.left_out: tuple[int, int] | None = None  # the first and the last line dropped

    @property
    def is_filling_up(self) -> bool:
        return self._early_share >= _EARLY

    def add(self, first: int, lines: list[bytes], *, pinned: bool = False) -> None:
        for start in range(0, len(lines), self._batch):
            self._add_batch(first + start, lines[start : start + self._batch], pinned)

    def lines(self) -> dict[int, bytes]:
        for first, lines, _ in self._late:
            self._early.update(enumerate(lines, first))
        self._late.clear()
        return self._early

    def _add_batch(self, first: int, lines: list[bytes], pinned: bool) -> None:
        share = max(len(lines) / self._limits.kept_lines, sum(map(len, lines)) / self._limits.kept_bytes)
        if self._early_share < (_EARLY_OR_PINNED if pinned else _EARLY):
            before = len(self._early)
            self._early.update(enumerate(lines, first))
            self._early_share += share * (len(self._early) - before) / len(lines)
            return
        self._late.append((first, lines, share))
        self._late_share += share
        while self._early_share + self._late_share > 1 + 1e-9 and len(self._late) > 1:
            first, lines, share = self._late.popleft()
            self._late_share -= share
            low, high = self.left_out or (first, first)
            self.left_out = (min(low, first), max(high, first + len(lines) - 1))
