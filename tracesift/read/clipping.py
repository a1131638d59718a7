"""Shortens an overlong line to its start, its end and the surroundings of its hits."""

from collections import Counter
from collections.abc import Iterator

from tracesift.text.phrases import PhraseFinder

ELLIPSIS = b" [...] "
LONGEST_BAR = 2048  # a state of a progress bar is shorter than this
_START, _END, _BEFORE_HIT, _AFTER_HIT = 1024, 4096, 1024, 4096
_HITS_ALIKE = 32


class Clipper:
    """Takes one line in pieces. Memory stays flat, and work linear, however long the line is."""

    def __init__(self, finder: PhraseFinder, limit: int) -> None:
        self._finder = finder
        scale = min(1.0, limit / (4 * (_START + _END)))
        self._end, self._before, self._after = (int(size * scale) for size in (_END, _BEFORE_HIT, _AFTER_HIT))
        self._reach = int(_START * scale)  # the buffer is wanted up to here
        self._limit = limit
        self._room = limit - self._reach - self._end
        self._buffer = b""
        self._scanned = 0
        self._kept: list[bytes] = []
        self._in_gap = False
        self._alike: Counter[bytes] = Counter()
        self.lost_text = False  # more was dropped than states of a bar that were overwritten anyway

    def feed(self, piece: bytes) -> None:
        self._buffer += piece
        done = 0
        for start, end in self._around_hits():
            if start > self._reach:
                self._settle(done, start)
                done = start
            self._reach = end
        undecided = max(done, len(self._buffer) - self._end)
        self._settle(done, undecided)
        self._buffer = self._buffer[undecided:]
        self._reach -= undecided
        self._scanned = len(self._buffer)

    def finish(self) -> bytes:
        self._keep(self._buffer)
        return b"".join(self._kept)[-self._limit :]

    def _around_hits(self) -> Iterator[tuple[int, int]]:
        resume = max(0, self._scanned - 256)  # a phrase may span two pieces
        for offset in self._finder.ends(self._buffer[resume:]):
            hit = resume + offset
            if hit <= self._scanned or self._room <= 0:
                continue
            wording = self._buffer[max(0, hit - 48) : hit].translate(None, b"0123456789")[-24:]
            self._alike[wording] += 1
            if self._alike[wording] <= _HITS_ALIKE or self._room > self._limit // 2:
                start, end = max(0, hit - self._before), hit + self._after
                cost = end - max(start, self._reach) + (len(ELLIPSIS) if start > self._reach else 0)
                if end > self._reach:
                    self._room -= cost
                    if self._room >= 0:
                        yield start, end
        if self._room <= 0:
            self.lost_text = True

    def _settle(self, start: int, end: int) -> None:
        """Keeps this stretch of the buffer as far as it is wanted, and drops the rest."""
        middle = min(max(start, self._reach), end)
        self._keep(self._buffer[start:middle])
        if middle < end:
            self._in_gap = True
            self.lost_text = self.lost_text or not _is_bars(self._buffer, middle, end)

    def _keep(self, text: bytes) -> None:
        if not text:
            return
        if self._in_gap and self._kept:
            before, first_return = self._kept[-1], text.find(b"\r", 0, min(LONGEST_BAR, self._before // 2))
            last_return = before.rfind(b"\r", -min(LONGEST_BAR, self._after // 4))
            if first_return >= 0 and last_return >= 0:  # join whole states
                self._kept[-1], text = before[:last_return], text[first_return:]
            else:
                self._kept.append(ELLIPSIS)
        self._in_gap = False
        self._kept.append(text)


def _is_bars(data: bytes, start: int, end: int) -> bool:
    if end - start < LONGEST_BAR:
        return b"\r" in data[max(0, start - LONGEST_BAR) : end + LONGEST_BAR]
    # Backspaces are how Keras redraws.
    return all(
        data.find(b"\r", at, at + LONGEST_BAR) >= 0 or data.find(b"\b", at, at + LONGEST_BAR) >= 0
        for at in range(start, end - LONGEST_BAR + 1, LONGEST_BAR)
    )
