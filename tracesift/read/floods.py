"""Counts hits that say the same thing again, so that a flood costs a few lines.

A line's *shape* is the line with every digit made 0. Shapes that differ only in their numbers are one *family*. Some
numbers say who spoke or what happened (a rank, a host, an exit code): lines of a family that agree in those share a
*tally*, and only they are folded together.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from itertools import compress, repeat
from operator import call, itemgetter

from tracesift.text.patterns import ZEROS

LONGEST_FOLDED = 4096
MOST_ONE_OFFS = 20_000
_WIDE_REPEATS, _NARROW_REPEATS = 16, 300  # of one family; later ones are only counted
_WIDE_WRITERS = 32  # of one family
_WIDE_FAMILIES = 1000
_EAGER_FAMILIES, _REMEMBERED_SIGHTS = 5000, 100_000
_MOST_WRITERS = 16_384  # of one family; past this, a number was mistaken for a name, and only ranks count
_SHAPE_BYTES, _TABLE_BYTES = 16 << 20, 64 << 20

# These read a shape in lower case.
_STACK_LINE = re.compile(
    rb'file \\*"|file &quot;|traceback \(|traceback:|stack \(most|frame #0|#0+ +(?:0x|\w+ \()|", line 0'
    rb"|: in (?:function|main chunk|method|field|upvalue|local|metamethod)|\.py:0+(?:\)|,? in )"
    rb"|cell in ?\[|<ipython-input|\.py in |--> 0+ |\xe2\x9d\xb1|\[bt\] \(|@ +0x|\) ?\[0x|\(lwp |\((?:idle|active)[+)]"
    rb"|process [\w:-]{1,60}:\s*$|exception in thread|thread 0x|during handling of|the direct cause of"
)
_VARYING = re.compile(rb"0x[0a-f]+|(?<![0a-z])(?=[a-f]*+0)[0a-f-]{8,}+(?![a-z])|-?0[0.,]*+(?:e[-+]0+)?|[ \x80-\xff]+")
_TELLING_NUMBER = re.compile(
    rb"(?:rank|task|node|host|gpu|device|cuda|worker|process|pid|signal|code|errno|error|status|\bpg|\bip)"
    rb"s?(?:[ _]?(?:id|name))?[\"' :=#(\[_-]{0,4}+(0++)(?!\.0)"
    rb"|xid (?:\([^)]{0,40}\))?:? ?(0+)"
    rb"|(?:^|(?<=[0\]z:|)] )|(?<=[\"m]))(?:p0+ )? {0,6}+(0{1,6}+)(?:: |\| )"  # srun -l
    rb"|\[(0++(?:,0++)?)\](?:<|:| )"  # mpirun, and a pid in syslog
    rb"|(?<![0.])((?:0{1,3}\.){3}0{1,3})(?![0.])"
)
# A numbered name in a prefix: [default3]:, gpu-12:, trainer-1 |
_LABEL = re.compile(
    rb"(?<![\w.-])(?!step|iter|epoch|batch|sample|checkpoint|ckpt)[a-z][\w.-]{0,60}+"
    rb"(?= {0,20}+[\]:|)>/]| [\w.-]{1,30}+[\[:])"
)
_PREFIX_LENGTH = 120
_ERROR_TYPE = re.compile(rb"[A-Z][A-Za-z]{0,40}(?:Error|Exception|Warning)\b")
_RANK = re.compile(rb"(?i)rank\W{0,3}(\d+)")


class Interest(IntEnum):
    """How much of a hit's surroundings is worth keeping."""

    NONE = 0
    NARROW = 1
    WIDE = 2
    STACK = 3  # a line of a traceback: wide, and never folded
    NOVEL = 4  # wide, and the first of its kind


class _Tally:
    __slots__ = ("count", "number", "text")

    def __init__(self) -> None:
        self.count = 0
        self.number = 0  # of the latest line
        self.text = b""


class _Family:
    __slots__ = ("count", "is_stack", "tallies")

    def __init__(self, is_stack: bool) -> None:
        self.is_stack = is_stack
        self.count = 0
        self.tallies: dict[object, _Tally] = {}


_Picker = Callable[[bytes], object]
_PICK_NOTHING: _Picker = itemgetter(slice(0))


class Floods:
    def __init__(self, phrases: Iterable[bytes]) -> None:
        self._numbered_phrases = {shape for phrase in phrases if b"0" in (shape := phrase.translate(ZEROS))}
        self._families: dict[bytes, _Family] = {}
        self._family_of: dict[bytes, _Family] = {}  # by shape
        self._pickers: dict[bytes, _Picker] = {}  # by shape: cuts the telling numbers out of a line
        self._stack_shapes: set[bytes] = set()
        self._first_sights: dict[int, int] = {}  # line numbers by the hash of a shape
        self._uncounted: set[int] = set()  # first sights of shapes that were learnt later
        self._one_offs: Counter[bytes | None] = Counter()
        self.left_out = 0
        self._shape_bytes = self._table_bytes = 0
        self._folded_any = self._forgot_shapes = False

    def weigh(self, number: int, line: bytes) -> Interest:
        """Counts one hit."""
        if len(line) > LONGEST_FOLDED:
            return Interest.WIDE
        shape = line.translate(ZEROS)
        family = self._family_of.get(shape)
        if family is None:
            if len(self._families) > _EAGER_FAMILIES and self._is_first_sight(shape, number):
                return self._weigh_one_off(shape)
            family = self._learn(shape)
        family.count += 1
        if family.is_stack:
            return Interest.STACK if family.count > 1 else Interest.NOVEL
        identity = self._identity(family, shape, line)
        tally = family.tallies.get(identity)
        if tally is None:
            if self._table_bytes > _TABLE_BYTES:
                return Interest.NARROW
            self._table_bytes += len(line) + 200
            tally = family.tallies[identity] = _Tally()
        tally.count += 1
        tally.number, tally.text = number, line
        if family.count == 1:
            return Interest.NOVEL if len(self._families) <= _WIDE_FAMILIES else Interest.NARROW
        if tally.count == 1:
            return Interest.WIDE if len(family.tallies) <= _WIDE_WRITERS else Interest.NARROW
        if family.count <= _NARROW_REPEATS:
            return Interest.WIDE if family.count <= _WIDE_REPEATS else Interest.NARROW
        self._folded_any = True
        return Interest.NONE

    def _weigh_one_off(self, shape: bytes) -> Interest:
        """Messages that differ in words, such as a file's name, cannot be folded. Only so many are kept of a type."""
        named = _ERROR_TYPE.search(shape)
        self._one_offs[named and named[0]] += 1
        if self._one_offs[named and named[0]] <= MOST_ONE_OFFS:
            return Interest.NARROW
        self.left_out += 1
        return Interest.NONE

    def absorb(self, data: bytes, lines: list[bytes], first: int) -> list[int]:
        """Counts the lines of known floods in bulk, and gives the indexes of the others."""
        shapes = data.translate(ZEROS).split(b"\n")
        identities = map(call, map(self._pickers.get, shapes, repeat(_PICK_NOTHING)), lines)
        keys = list(zip(shapes, identities, strict=False))
        latest = dict(zip(keys, range(len(keys)), strict=True))
        others = set()
        for key, count in Counter(keys).items():
            family = self._family_of.get(key[0])
            if family and family.count > _NARROW_REPEATS and (tally := family.tallies.get(key[1])):
                tally.count += count
                if first + latest[key] > tally.number:
                    tally.number, tally.text = first + latest[key], lines[latest[key]]
            else:
                others.add(key)
        return list(compress(range(len(keys)), map(others.__contains__, keys))) if others else []

    def stack_lines(self, data: bytes) -> bytes:
        """A byte for each line: 1 where it has the shape of a traceback line that was seen before."""
        return bytes(map(self._stack_shapes.__contains__, data.translate(ZEROS).split(b"\n")[:-1]))

    def stand_ins(self, kept: Mapping[int, bytes]) -> Iterator[tuple[int, bytes, int]]:
        """The last line of each flood, with the count that makes up for the lines that were not kept."""
        if not self._folded_any:
            return
        shown: Counter[_Tally] = Counter()
        for number, line in kept.items():
            if len(line) <= LONGEST_FOLDED and number not in self._uncounted:
                shape = line.translate(ZEROS)
                family = self._family_of.get(shape)
                if family is None and self._forgot_shapes and _family_key(shape) in self._families:
                    family = self._learn(shape)
                if family and family.tallies and (tally := family.tallies.get(self._identity(family, shape, line))):
                    shown[tally] += 1
        for family in self._families.values():
            if family.count > _NARROW_REPEATS:
                for tally in family.tallies.values():
                    if (hidden := tally.count - shown[tally]) > 0:
                        yield tally.number, tally.text, hidden + (tally.number in kept)

    def _is_first_sight(self, shape: bytes, number: int) -> bool:
        """Where every hit is unlike the others, a shape is worth learning only once it comes again."""
        if len(self._first_sights) > _REMEMBERED_SIGHTS:
            self._first_sights.clear()
        first = self._first_sights.setdefault(hash(shape), number)
        if first != number:
            self._uncounted.add(first)
        return first == number

    def _identity(self, family: _Family, shape: bytes, line: bytes) -> object:
        identity = self._pickers[shape](line)
        if len(family.tallies) < _MOST_WRITERS or identity in family.tallies:
            return identity
        return None, *_RANK.findall(line)

    def _learn(self, shape: bytes) -> _Family:
        if self._shape_bytes > _SHAPE_BYTES:  # addresses make a new shape of every line
            self._family_of.clear()
            self._pickers.clear()
            self._stack_shapes.clear()
            self._shape_bytes, self._forgot_shapes = 0, True
        self._shape_bytes += len(shape) + 400
        key, lowered = _family_key(shape), shape.lower()
        family = self._families.get(key)
        if family is None:
            family = _Family(_STACK_LINE.search(lowered) is not None)
            if self._table_bytes <= _TABLE_BYTES:
                self._table_bytes += len(key) + 300
                self._families[key] = family
        self._family_of[shape] = family
        if family.is_stack:
            self._stack_shapes.add(shape)
        else:
            spans = [slice(*span) for span in self._telling_spans(lowered)]
            self._pickers[shape] = itemgetter(*spans) if spans else _PICK_NOTHING
        return family

    def _telling_spans(self, shape: bytes) -> Iterator[tuple[int, int]]:
        for match in _TELLING_NUMBER.finditer(shape):
            yield match.span(match.lastindex or 0)
        for match in _LABEL.finditer(shape, 0, _PREFIX_LENGTH):
            if b"0" in match[0]:
                yield match.span()
        for phrase in self._numbered_phrases:
            if (start := shape.find(phrase)) >= 0:
                yield start, start + len(phrase)


def _family_key(shape: bytes) -> bytes:
    return _VARYING.sub(b"", shape)
