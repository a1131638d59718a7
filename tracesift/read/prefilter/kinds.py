"""Sorts the lines that hold a phrase into kinds, so that repeats can be told from news.

A line's *template* is the line without its numbers. Lines with one template are of one kind. Some numbers say who
spoke or what happened (a rank, a host, an exit code, a frame's line): they are the line's *details*.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from operator import call, itemgetter

from tracesift.clean.rows import HEADER, LUA_HEADER
from tracesift.read.labels import LabelReader
from tracesift.text.patterns import HEX_ZEROS, ZEROS
from tracesift.text.phrases import PhraseFinder

# What numbers, addresses, ids, padding and the cells of a progress bar are made of.
NUMERALS = b"0123456789abcdef.,+- #" + bytes(range(0x80, 0x100))
MOST_VARIANTS = 100  # messages with a file's name or a prompt in them have no end of templates

_LONGEST_COMPARED = 4096
_SHAPE_BYTES, _MOST_TEMPLATES = 16 << 20, 50_000
_HEADERS = (HEADER.encode(), LUA_HEADER.encode())
_TYPE_NAME = re.compile(rb"[A-Z][A-Za-z]*$")
# These read a line in lower case, with every digit made 0.
_DETAIL = re.compile(
    rb"(?:rank|task|node|host|gpu|device|cuda|worker|process|pid|signal|code|errno|error|status|seqnum|line|\bpg|\bip)"
    rb"s?(?:[ _]?(?:id|name))?[\"' :=#(\[_-]{0,4}+(0++)(?!\.0)"
    rb"|xid (?:\([^)]{0,40}\))?:? ?(0+)"
    rb"|(?:^|(?<=[0\]z:|)] )|(?<=[\"m]))(?:p0+ )? {0,6}+(0{1,6}+)(?:: |\| )"  # srun -l
    rb"|\[(0++(?:,0++)?)\](?:<|:| )"  # mpirun, and a pid in syslog
    rb"|(?<![0.])((?:0{1,3}\.){3}0{1,3})(?![0.])"
)
# A numbered name in a prefix: [default3]:, gpu-12:, trainer-1 |. One in a path or a sentence is mostly a file's.
_NAME = re.compile(
    rb"(?:(?<![\w.'/-])(?<![a-z]{3} )|(?<=\[pod/|node |host |from |info |warn |rror |atal | utc ))"
    rb"(?!step|iter|epoch|batch|sample|checkpoint|ckpt)[a-z][\w.-]{0,60}+"
    rb"(?= {0,20}+[\]:|)>/]| [\w.-]{1,30}+[\[:])"
)
_PREFIX_LENGTH = 120

Details = Callable[[bytes], object]
_NO_DETAILS: Details = itemgetter(slice(0))


class Kind:
    __slots__ = ("has_header", "in_stack", "is_header", "leads_on", "variant")

    def __init__(self, line: bytes, in_stack: bool, variant: int) -> None:
        text = line.rstrip()
        self.in_stack = in_stack  # it holds a phrase of a stack parser's
        self.has_header = any(header in text for header in _HEADERS)  # a whole trace may be escaped into one line
        self.is_header = text.endswith(_HEADERS)
        self.leads_on = text.endswith(b":") and not self.is_header  # "Exception in thread Thread-1:"
        self.variant = variant  # how many earlier kinds hold the same phrases

    @property
    def is_loose(self) -> bool:
        """Its lines share their phrases, but differ in other words."""
        return self.variant >= MOST_VARIANTS


@lru_cache(maxsize=8)
def _numbered_phrases(finder: PhraseFinder) -> set[bytes]:
    return {shape for phrase in finder.encoded if b"0" in (shape := phrase.translate(ZEROS))}


class KindReader:
    def __init__(self, finder: PhraseFinder, stack_phrases: Collection[str], labels: LabelReader) -> None:
        self._finder = finder
        self._stack_phrases = {phrase.lower() for phrase in stack_phrases}
        self._label = labels.label
        self._numbered_phrases = _numbered_phrases(finder)
        self._by_shape: dict[bytes, tuple[Kind, Details]] = {}
        self._by_template: dict[bytes, Kind] = {}
        self._loose: dict[object, tuple[Kind, Details]] = {}  # by phrases and error type
        self._variants: Counter[object] = Counter()  # likewise
        self._shape_bytes = 0

    def read(self, lines: Sequence[bytes]) -> tuple[Sequence[Kind], list[object]]:
        """Each line's kind, and its details."""
        shapes = b"\n".join(lines).translate(HEX_ZEROS).split(b"\n")
        known, learn = self._by_shape.get, self._learn
        kinds, details = zip(
            *[known(shape) or learn(shape, line) for shape, line in zip(shapes, lines, strict=True)], strict=True
        )
        return kinds, list(map(call, details, lines))

    def _learn(self, shape: bytes, line: bytes) -> tuple[Kind, Details]:
        template = line.translate(None, NUMERALS)
        kind = self._by_template.get(template)
        if kind is None:
            phrases = self._finder.phrases_in(line)
            typed = line.find(b"Error")
            name = _TYPE_NAME.search(line, max(0, typed - 40), typed) if typed > 0 else None
            is_full = len(self._by_template) > _MOST_TEMPLATES
            group = phrases, name[0] if name and not is_full else None
            variant = MOST_VARIANTS if is_full or len(line) > _LONGEST_COMPARED else self._variants[group]
            if variant >= MOST_VARIANTS:
                if group not in self._loose:
                    self._loose[group] = Kind(line, not self._stack_phrases.isdisjoint(phrases), variant), self._label
                return self._loose[group]
            self._variants[group] += 1
            kind = self._by_template[template] = Kind(line, not self._stack_phrases.isdisjoint(phrases), variant)
        if self._shape_bytes > _SHAPE_BYTES:
            self._by_shape.clear()
            self._shape_bytes = 0
        self._shape_bytes += len(shape) + 400
        spans = [slice(*span) for span in self._detail_spans(line.translate(ZEROS).lower())]
        learnt = self._by_shape[shape] = kind, itemgetter(*spans) if spans else _NO_DETAILS
        return learnt

    def _detail_spans(self, text: bytes) -> Iterator[tuple[int, int]]:
        for match in _DETAIL.finditer(text):
            yield match.span(match.lastindex or 0)
        for match in _NAME.finditer(text, 0, _PREFIX_LENGTH):
            if b"0" in match[0]:
                yield match.span()
        for phrase in self._numbered_phrases:
            if (start := text.find(phrase)) >= 0:
                yield start, start + len(phrase)
