"""Compares what two ranks printed.

Outputs are the same if they differ only in the rank's own number, pids, addresses, ports, decimal fractions,
milliseconds and the seconds of the clock. Where those stand is worked out once for each layout of the text.
"""

import re
from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

from tracesift.text.patterns import HEX_ZEROS

_CACHE_BYTES = 16 << 20
_VARYING = re.compile(
    rb"(?<=\d:\d\d:)(?P<seconds>\d\d(?:[.,]\d+)?)(?: +\d+(?= [\w./-]+:\d+\]))?"  # with glog's thread id
    rb'|ank[ =:"_]{0,3}(?P<rank>\d+)'
    rb"|(?<![\w.])(?:0x[0-9a-f]{6,16}|\d+\.\d+(?:e[-+]\d+)?(?!\.?\d)|\d+(?= ?(?:ms\b|milliseconds)))"
    rb"|(?:pid[ =]|pid: |PID )(?P<pid>\d+)"
    rb"|(?:\w<|\d\]:|\.\d{1,3}\.\d{1,3}:)(?P<port>\d{4,5})\b"
)

_Span = tuple[int, int, str | None]  # with the name of its group above


class _Pickers(NamedTuple):
    fixed: Callable[[bytes], object]
    ranks: Callable[[bytes], tuple[bytes, ...]]
    seconds: slice  # of the last timestamp


class OutputReader:
    def __init__(self) -> None:
        self._layouts: dict[bytes, _Pickers] = {}
        self._spans: dict[bytes, list[_Span]] = {}  # of single lines
        self._size = 0

    def read(self, text: bytes, rank: bytes) -> tuple[object, bytes]:
        """A value that is equal for outputs that are the same, and the seconds of the last timestamp."""
        shape = text.translate(HEX_ZEROS)
        fixed, ranks, seconds = self._layouts.get(shape) or self._learn(shape, text)
        return (fixed(text), *[None if named == rank else named for named in ranks(text)]), text[seconds]

    def _learn(self, shape: bytes, text: bytes) -> _Pickers:
        if self._size > _CACHE_BYTES:
            self._layouts, self._spans, self._size = {}, {}, 0
        self._size += 2 * len(shape) + 300 * shape.count(b"\n")
        fixed, ranks, seconds = [], [slice(0), slice(0)], slice(0)  # with two, itemgetter always gives a tuple
        done = offset = 0
        for line_shape in shape.split(b"\n"):
            spans = self._spans.get(line_shape)
            if spans is None:
                spans = self._spans[line_shape] = _varying_spans(text[offset : offset + len(line_shape)])
            for start, end, name in spans:
                fixed.append(slice(done, offset + start))
                done = offset + end
                if name == "rank":
                    ranks.append(slice(offset + start, done))
                elif name == "seconds":
                    seconds = slice(offset + start, done)
            offset += len(line_shape) + 1
        layout = self._layouts[shape] = _Pickers(itemgetter(*fixed, slice(done, None)), itemgetter(*ranks), seconds)
        return layout


def _varying_spans(line: bytes) -> list[_Span]:
    return [(match.start(match.lastindex or 0), match.end(), match.lastgroup) for match in _VARYING.finditer(line)]
