"""Reads the text of one source into the raw lines that are worth parsing."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tracesift.clean import LITERALS
from tracesift.clean.file_names import writer_of
from tracesift.clean.records import LEVELS
from tracesift.model.log import ERROR_LEVELS, RawLine
from tracesift.read.blocks import Splitter
from tracesift.read.kept import KeptLines
from tracesift.read.paths import attempt_of
from tracesift.read.state import ReadState, size_in_words
from tracesift.text.phrases import PhraseFinder

if TYPE_CHECKING:
    from tracesift.read.folding import Folds, RankFolder
    from tracesift.read.labels import LabelReader

WHOLE = 256 << 10  # a source up to this size is not worth filtering
WHOLE_AMONG_MANY = 8 << 10  # once so many lines are kept:
MANY_LINES = 50_000
_MANY_SOURCES = 16
_NULS_WORTH_A_NOTE = 64
# Exceptions of any name, and loggers' gravest records. In lower case, healthy lines are full of these words.
_CASED_PHRASES = (
    *(word + end for word in ("Error", "Exception") for end in ":\r\n"),
    *(word for word, level in LEVELS.items() if level in ERROR_LEVELS and len(word) > 1),
)


class Selection(NamedTuple):
    lines: list[RawLine]
    line_count: int
    folds: "Folds | None"


@lru_cache(maxsize=8)
def _finder(phrases: frozenset[str], stack_phrases: tuple[str, ...]) -> PhraseFinder:
    """Compiling it costs more than reading most logs, so the jobs of one process share it."""
    return PhraseFinder((*phrases, *stack_phrases, *LITERALS), _CASED_PHRASES)


class LineReader:
    """One for a job."""

    def __init__(
        self, phrases: Collection[str], stack_phrases: Collection[str], state: ReadState, *, keep_all: bool
    ) -> None:
        self._finder = _finder(frozenset(phrases), tuple(stack_phrases))
        self._stack_phrases = stack_phrases
        self._state = state
        self._keep_all = keep_all
        self._sources = self._lines = 0

    def read(
        self, name: str, chunks: Iterable[bytes], least_size: int, renumber: Callable[[int], int] | None = None
    ) -> Selection:
        """`renumber` gives the place of each line in a document. A document's ranks are not folded."""
        limits, among_many = self._state.limits, self._lines > MANY_LINES
        whole = self._keep_all or least_size < (WHOLE_AMONG_MANY if among_many else WHOLE)
        folds = rank = None
        if not (self._keep_all or renumber or (whole and self._sources < _MANY_SOURCES)):
            from tracesift.read.folding import Folds

            folds, rank = Folds(attempt_of(name)), writer_of(name).rank
        splitter = Splitter(self._finder, limits.line_length)
        kept = KeptLines(limits, (self._folder, folds) if folds else None)
        if whole:
            for block in splitter.blocks(chunks):
                kept.add(range(block.first, block.end), block.lines)
        else:
            from tracesift.read.prefilter import Prefilter

            prefilter = Prefilter(self._finder, self._stack_phrases, self._labels, kept, brief=among_many)
            prefilter.read(splitter.blocks(chunks))
            if count := prefilter.unread:
                predicate = f"has {count:,} more messages like those shown, in other words; they were only counted"
                self._state.note("read in part", name, predicate)
        lines = kept.finish(rank)
        self._note_losses(name, splitter, kept, renumber or int)
        self._sources += 1
        self._lines += splitter.line_count if whole else len(lines)
        return Selection(lines, splitter.line_count, folds)

    @cached_property
    def _labels(self) -> "LabelReader":
        from tracesift.read.labels import LabelReader

        return LabelReader()

    @cached_property
    def _folder(self) -> "RankFolder":
        from tracesift.read.folding import RankFolder

        return RankFolder(self._labels)

    def _note_losses(self, name: str, splitter: Splitter, kept: KeptLines, renumber: Callable[[int], int]) -> None:
        state, limits = self._state, self._state.limits
        if splitter.clipped_count:
            which = f"line {renumber(splitter.first_clipped):,}"
            which += f" and {splitter.clipped_count - 1:,} more" if splitter.clipped_count > 1 else ""
            size = size_in_words(limits.line_length)
            state.note(
                "clipped", name, f"had {which} clipped: a line is read up to {size}, around what looks like an error"
            )
        if splitter.nul_count >= _NULS_WORTH_A_NOTE:
            state.note(
                "holding NUL bytes", name, f"holds {splitter.nul_count:,} NUL bytes, where output may have been lost"
            )
        if kept.left_out:
            first, last = map(renumber, kept.left_out)
            state.note(
                "read in part",
                name,
                f"is past {kept_limit_in_words(state)}: most of lines {first:,}-{last:,} was left out",
            )


def kept_limit_in_words(state: ReadState) -> str:
    return f"the limit of {state.limits.kept_lines:,} lines or {size_in_words(state.limits.kept_bytes)} to parse"
