"""Tells the writers of raw lines apart, cheaply and roughly. Who they are is left to `clean`."""

import re
from collections.abc import Callable, Sequence
from operator import itemgetter

from tracesift.clean.launchers import TEE_OPENING
from tracesift.text.patterns import HEX_ZEROS

Label = tuple[bytes, bytes]  # a launcher's prefix and a rank's digits; either may be empty
NO_LABEL: Label = (b"", b"")

RANK_TAG = re.compile(rb'ank(?:(?<=\[rank)|(?<=[\[ ]Rank) |(?<="rank)": ?)(\d{1,7})[\],}]')
_LAUNCHER = re.compile(
    rb"(?:(?:P\d+ )? {0,6}\d{1,6}: "  # srun -l
    rb"|\[[\w.@-]+,\d+\]<std|%s\d+\]:|\[pod/[\w./-]+\]"  # mpirun, torchrun, kubectl
    rb"|(?!step|iter|epoch)[a-z][a-z.-]{0,60}+\d[\w.-]{0,60}+(?=: | +\| | [\w.-]{1,30}[\[:]))"  # a host or a container
    % TEE_OPENING.encode()
)
_AFTER_A_STAMP = re.compile(rb" (?:(?<=[Z\]] )|(?<=:\d\d ))" + _LAUNCHER.pattern)
_RAY = re.compile(rb"pid=\d+(?:, ip=[\d.]+)?\)")
_PREFIX = itemgetter(slice(128))
_MOST_LAYOUTS = 20_000


class LabelReader:
    """Prefixes that differ only in their digits have their labels in the same place, so each layout is read once."""

    def __init__(self) -> None:
        self._layouts: dict[bytes, Callable[[bytes], Label]] = {}

    def label(self, line: bytes) -> Label:
        shape = _PREFIX(line).translate(HEX_ZEROS)
        return (self._layouts.get(shape) or self._learn(shape, line))(line)

    def labels(self, lines: Sequence[bytes]) -> list[Label]:
        shapes = b"\n".join(map(_PREFIX, lines)).translate(HEX_ZEROS).split(b"\n")
        known, learn = self._layouts.get, self._learn
        return [(known(shape) or learn(shape, line))(line) for shape, line in zip(shapes, lines, strict=False)]

    def _learn(self, shape: bytes, line: bytes) -> Callable[[bytes], Label]:
        if len(self._layouts) > _MOST_LAYOUTS:
            self._layouts.clear()
        rank = RANK_TAG.search(line, 0, len(shape))
        end = rank.end() if rank else len(shape)
        launcher = _LAUNCHER.match(line, 0, end) or _AFTER_A_STAMP.search(line, 0, end) or _RAY.search(line, 0, end)
        layout: Callable[[bytes], Label] = itemgetter(
            slice(*launcher.span()) if launcher else slice(0), slice(*rank.span(1)) if rank else slice(0)
        )
        self._layouts[shape] = layout
        return layout
