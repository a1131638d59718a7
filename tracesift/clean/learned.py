"""Learns a log's own prefixes from what stands before the lines of its stack traces."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tracesift.clean.launchers import AMBIGUOUS_RULES, Prefix, Reader, Rule
from tracesift.clean.records import CLOCK, LEVEL, LEVEL_WORDS, LEVELS, PID_FIELD, RANK_FIELD
from tracesift.clean.rows import HEADER, LUA_HEADER, Row, compiled

_LONGEST_PREFIX = 240
_MOST_SAMPLES = 4000
_MOST_PREFIXES = 8
_MOST_SPELLINGS = 12

_MACHINE_OUTPUT = (
    r'Traceback \(most|  File "|\[(?:rank|default)\d+\]:|\[[EWIF]\d{0,4} |[EWIF]\d{4} \d|stack traceback:|frame #\d'
    r"|\[?\d{4}-\d\d-\d\d[ T,]\d\d:\d\d:\d\d\S* \S|\S{1,80}:\d+:\d+ \[\d+\] "
    r"|[\w.]{1,80}Error: |slurmstepd: |terminate called|=+ FAILURES =="
    r"|(?:ERROR|WARNING|INFO):[a-z]|\[\d+,\d+\]<std|\(\S{1,80} pid=|Fatal Python error|CUDA error(?::| at) "
    r"|CUDA out of memory|srun: |\S{1,200}: line \d+: |Killed$|Segmentation fault|THCudaCheck|Python v\d\.\d+\.\d+ \("
)
_NOT_A_PREFIX = (
    r"(?:Error|Exception|Interrupt|Warning)\b:?\s*$|Traceback|File \"|\{\"|\\n|\r|[│╭┃]|^[\s^~]*$|^\s*\^C"
    r"|^\s{4}.*[^\s|:]\s*$|^\s+(?:if|for|while|with|try|else|elif|def|return|raise)\b"
)
_TIME = rf"(?:\d{{2,4}}[-/]\d\d(?:[-/]\d{{2,4}})?[T _,-])?{CLOCK}Z?|\d+\.\d{{3,}}(?![.\d])|\b\d{{10,}}\b"
_KNOWN_PREFIX = r"(?<=[\s:|>\]])(?:\[(?:rank|default)\d+\]:|\[\d+,\d+\]<std|\(\w+ pid=\d+\) )"
_LABEL_SIGN = r" {0,7}(?=[^\W_])(?:P\d+ +)?[A-Za-z_.-]*+\d[\w.-]*+ *(?:: |(?<= )\| )"
_WORD = r"([^\W_]+)"


class _Sample(NamedTuple):
    """What stood before one header or frame line."""

    lead: str  # without the space after it
    gap: int  # the white space that belongs to the prefix
    is_header: bool
    follows_prefixed: bool  # the trace line before it had something in front too


def confirmed_rules(rows: Sequence[Row], distinct: Collection[str]) -> list[Rule]:
    """The ambiguous rules that these lines give reason to apply."""
    labelled = set(filter(_has_label, filter(compiled(_LABEL_SIGN).match, distinct)))
    if not labelled:
        return []
    # Each text once if that saves much, and in an order that does not depend on hashing.
    candidates = (
        sorted(labelled) if 8 * len(distinct) < len(rows) else [row.text for row in rows if row.text in labelled]
    )
    if len(candidates) > _MOST_SAMPLES:
        half = _MOST_SAMPLES // 2
        candidates = candidates[:: len(candidates) // half] + candidates[-half:]
    confirmed = []
    for rule in AMBIGUOUS_RULES:
        pattern = compiled(rule.pattern)
        matches = [match for text in candidates if (match := pattern.match(text))]
        labels = {match[0] for match in matches}
        takes_turns = len(labels) > 1 and len(matches) >= 4 * len(labels) and rule.kind in ("srun", "compose")
        if takes_turns or any(compiled(_MACHINE_OUTPUT).match(match.string, match.end()) for match in matches):
            confirmed.append(rule)
    return confirmed


def _has_label(text: str) -> bool:
    """Whether one of the first words holds a digit and ends at a colon or a bar."""
    end = text.find(": ", 0, 110)
    if end < 0 or " " in text[:end].strip()[4:]:
        end = text.find(" | ", 0, 170)
    return end > 0 and compiled(r" *(?:P\d+ +)?[A-Za-z_.-]*\d[\w.-]* *").fullmatch(text, 0, end) is not None


def learn_prefixes(rows: Sequence[Row], distinct: Collection[str]) -> list[Reader]:
    """A reader for each unknown prefix that is repeated down a trace."""
    traced = [text for text in distinct if '"' in text or "#" in text or ": in " in text or "raceback" in text]
    leads = {text: found for text in traced if (found := _lead_of(text))}
    if not any(lead for lead, _, _ in leads.values()):
        return []
    texts = [row.text for row in rows]
    groups: dict[str, list[_Sample]] = {}
    follows_prefixed = True
    for text in texts:
        if found := leads.get(text):
            lead = found[0]
            if lead:
                skeleton = compiled(r"\s+").sub(" ", compiled(_WORD).sub("w", lead.lstrip()))
                samples = groups.setdefault(skeleton, [])
                if len(samples) < _MOST_SAMPLES:
                    samples.append(_Sample(*found, follows_prefixed))
            follows_prefixed = bool(lead)
    has_groups = any("Exception Group" in text or "+-+-" in text or "+------" in text for text in distinct)
    readers: list[Reader] = []
    for skeleton, samples in sorted(groups.items(), key=lambda group: -len(group[1]))[: 4 * _MOST_PREFIXES]:
        samples = [sample for sample in samples if not compiled(_NOT_A_PREFIX).search(sample.lead)]
        if has_groups and skeleton.endswith(("|", "+")) and "w" not in skeleton:
            continue
        if _is_repeated(samples):
            prefix = _LearnedPrefix(samples)
            if prefix.reveals_trace(texts):
                readers.append(prefix.read)
    return readers[:_MOST_PREFIXES]


def _lead_of(text: str) -> tuple[str, int, bool] | None:
    """For a header or frame line: what stands before it, the space after that, and whether it is a header."""
    if text.startswith('  File "'):
        return "", 0, False
    own_indent, is_header = 0, False
    if (start := text.find('File "', 0, _LONGEST_PREFIX)) >= 0:
        if '", line ' not in text:
            return None
        own_indent = 2
    elif (start := text.find(HEADER, 0, _LONGEST_PREFIX)) >= 0 or (start := text.find(LUA_HEADER)) >= 0:
        is_header = True
    elif "\t" in text and ": in " in text:
        start = text.rfind("\t", 0, text.find(": in "))
    elif (end := text.find(": in ")) > 0 and (text[end - 1].isdigit() or text[end - 1] == "]"):
        start = text.rfind(" ", 0, end) + 1  # a Lua frame whose tab became spaces
    elif "frame #" in text:
        start = text.find("frame #", 0, _LONGEST_PREFIX)
    if not 0 <= start <= _LONGEST_PREFIX:
        return None
    if start > 8 and (known := compiled(_KNOWN_PREFIX).search(text, 1, start)):
        start, own_indent = known.start(), 0
    lead = text[:start].rstrip()
    gap = start - len(lead)
    gap = gap - own_indent if gap >= own_indent else gap
    # An ExceptionGroup's gutter is the trace's own.
    if lead.endswith(("  |", "+ Exception Group", "| Exception Group")) and "  " in lead and len(lead) > 4:
        gutter = compiled(r"(?: {2})+[|+](?: Exception Group)?$").search(lead[-60:])
        if gutter and (len(gutter[0]) == len(lead) or lead[-len(gutter[0]) - 1] == " " or "Group" in gutter[0]):
            rest = lead[: -len(gutter[0])]
            lead, gap = rest.rstrip(), len(rest) - len(rest.rstrip())
    return lead, gap, is_header


def _is_repeated(samples: Sequence[_Sample]) -> bool:
    """A torn write stands before a frame here and there, among bare ones. A prefix stands before each in turn."""
    return (
        len(samples) >= 2
        and not all(sample.is_header for sample in samples)
        and 3 * sum(sample.follows_prefixed for sample in samples[1:]) >= 2 * (len(samples) - 1)
        and all(sample.gap or sample.lead[-1] in ":|]>" or sample.lead[:-1].isdecimal() for sample in samples)
    )


class _LearnedPrefix:
    """A pattern for leads that have the same punctuation, with a group for each word that names the writer."""

    def __init__(self, samples: Sequence[_Sample]) -> None:
        parts = [compiled(_WORD).split(sample.lead.lstrip()) for sample in samples]
        timed = _words_in_times(samples[0].lead.lstrip())
        pattern = " {0,12}" if any(sample.lead[0] == " " for sample in samples) else ""
        for index, column in enumerate(zip(*parts, strict=True)):
            if index % 2 == 0:
                pattern += r"\s{1,40}".join(map(re.escape, compiled(r"\s+").split(column[0])))
                # Numbers are often padded to a width.
                pattern += " {0,8}" if column[0].endswith(("[", "(")) else ""
            elif index in timed or column[0] in LEVEL_WORDS or not _names_writer(column, samples):
                pattern += f"(?:{_word_pattern(column)})"
            else:
                pattern += f"({_word_pattern(column)})"
        gaps = [sample.gap for sample in samples if sample.is_header] or [sample.gap for sample in samples]
        gap = min(gaps)
        self.pattern = re.compile(pattern + (rf"(?:\s{{1,{gap}}}|$)" if gap else ""))
        self.kind = f"learned {pattern}"

    def read(self, text: str) -> Prefix | None:
        match = self.pattern.match(text)
        if match is None or not match.end():
            return None
        lead = match[0]
        fields: dict[str, Any] = {}
        if rank := compiled(RANK_FIELD).search(lead):
            fields["rank"] = int(rank[1])
        if pid := compiled(PID_FIELD).search(lead):
            fields["pid"] = int(pid[1])
        if host := compiled(r"\b(?:host|node|hostname)[=:]([\w.-]+)").search(lead):
            fields["host"] = host[1]
        time = compiled(_TIME).search(lead)
        level = compiled(rf"\b(?:{LEVEL})\b").search(lead)
        label = " ".join([*match.groups(), *(f"{name}{value}" for name, value in fields.items())])
        return Prefix(
            match.end(), self.kind, label, fields, time[0] if time else None, LEVELS[level[0]] if level else None
        )

    def reveals_trace(self, texts: Iterable[str]) -> bool:
        """Whether the lines with this prefix read as a trace without it, which those after a torn write do not."""
        by_writer: dict[tuple[str, ...], list[str]] = {}
        for text in texts:
            if match := self.pattern.match(text):
                by_writer.setdefault(match.groups(), []).append(text[match.end() :].strip())
        for rests in by_writer.values():
            kinds = "".join(map(_kind_of, rests))
            if "HF" in kinds or "FFF" in kinds or "FsF" in kinds or "FssF" in kinds:
                return True
        return False


def _kind_of(text: str) -> str:
    if text.endswith((HEADER, LUA_HEADER)):
        return "H"
    if any(mark in text for mark in ('File "', "frame #", "[C]:", ": in ")):
        return "F"
    return "s" if text else ""


def _words_in_times(lead: str) -> set[int]:
    """Indexes, among the parts of a lead split at its words, of those within a time."""
    spans = [time.span() for time in compiled(_TIME).finditer(lead)]
    return {
        2 * count + 1
        for count, word in enumerate(compiled(_WORD).finditer(lead))
        if any(start < word.end() and word.start() < end for start, end in spans)
    }


def _names_writer(values: Sequence[str], samples: Sequence[_Sample]) -> bool:
    """A writer's name is the same from a trace's header to its end, which a counter or a clock is not."""
    on_headers = {value for value, sample in zip(values, samples, strict=True) if sample.is_header}
    if on_headers:
        on_frames = {value for value, sample in zip(values, samples, strict=True) if not sample.is_header}
        return on_frames <= on_headers | {values[0]}
    if all(value.isdecimal() for value in values) and len(values[0]) > 3 and all(a <= b for a, b in pairwise(values)):
        return values[0] == values[-1]
    return 2 * len(set(values)) <= len(values)


def _word_pattern(values: Sequence[str]) -> str:
    distinct = set(values)
    if distinct <= set(LEVEL_WORDS):
        return LEVEL
    if all(value.isdecimal() for value in distinct):
        return r"\d+"
    spellings = {compiled(r"\d+").sub(r"\\d+", value) for value in distinct}
    if len(spellings) > _MOST_SPELLINGS or any(spelling.count("+") > 2 for spelling in spellings):
        return r"[^\W_]+"
    return "|".join(sorted(spellings, key=lambda spelling: (-len(spelling), spelling)))
