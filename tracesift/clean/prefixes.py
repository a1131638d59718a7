"""Takes prefixes off lines, outermost first, and keeps what they say about the writer."""

from itertools import filterfalse
from typing import Any

from tracesift.clean import launchers
from tracesift.clean.launchers import Prefix, Reader, Rule
from tracesift.clean.learned import confirmed_rules, learn_prefixes
from tracesift.clean.records import (
    LEVEL_WORDS,
    may_open_with_header,
    read_header,
    read_timestamp,
    stated_level,
    stated_rank,
)
from tracesift.clean.rows import Row, compiled
from tracesift.clean.streams import MESSAGE, RANK, RECORD, TEE, Stream
from tracesift.text.patterns import with_zeros

_DEEPEST_NESTING = 12
_LEARNING_ROUNDS = 4
_REHEARSAL = 1000  # lines
_HINT_WINDOW = 260
_CRI_TAGS = ("stdout F", "stderr F", "stdout P", "stderr P")
_RANK_BEFORE_DATE = r"\[rank(0|[1-9][0-9]{0,8})\]: (?=[0-9]{4}-)"  # the commonest pair of prefixes
_RAY_REPEATS = r" ?\[repeated (\d{1,9})x across cluster\](?: \(Ray deduplicates logs.*)?\s*$"
_AIRFLOW_SOURCE = r" \[[\w.]{1,200}\] loc=\w{1,60}\.py:\d{1,6}$"


class PrefixStripper:
    """Holds what one source has taught so far."""

    def __init__(self) -> None:
        self.records_in_traces: set[Stream] = set()
        self.fragments: dict[Row, tuple[str, bool]] = {}  # CRI rows: their pipe, and whether more follows
        self._bracket_rules: list[Rule] = []
        self._confirmed: list[Rule] = []
        self._learned: list[Reader] = []

    def strip(self, rows: list[Row], whole: str) -> set[str]:
        """Returns the distinct texts that are left."""
        self._bracket_rules = launchers.bracket_rules(whole)
        if len(rows) > 4 * _REHEARSAL:
            # Learning from a sample first spares a long log most of its rounds.
            scratch = Stream(None, "", "", {})
            fragments, self.fragments = self.fragments, {}
            self._strip_and_learn([Row(0, row.text, False, 1, scratch) for row in rows[-_REHEARSAL:]])
            self.fragments = fragments
        return self._strip_and_learn(rows)

    def _strip_and_learn(self, rows: list[Row]) -> set[str]:
        distinct = self._strip_known(rows)
        for _ in range(_LEARNING_ROUNDS):
            if self.fragments:
                break
            if rules := [rule for rule in confirmed_rules(rows, distinct) if rule not in self._confirmed]:
                self._confirmed += rules
                readers: list[Reader] = [rule.read for rule in rules]
            elif readers := learn_prefixes(rows, distinct):
                self._learned += readers
            else:
                break
            prefixed = {text for text in distinct if any(read(text) for read in readers)}
            distinct = (distinct - prefixed) | self._strip_known([row for row in rows if row.text in prefixed])
        return distinct

    def _strip_known(self, rows: list[Row]) -> set[str]:
        # Thousands of ranks print the same few lines, so both a line's prefix and its rest have mostly been seen.
        # More can start a line after a timestamp, so those lines are remembered apart.
        bare: set[str] = set()
        bare_after_time: set[str] = set()
        others: set[str] = set()
        seen: dict[tuple[Stream, str], Stream] = {}
        # A logger's lines differ only in their digits, and then have headers of the same length and level.
        logged: dict[tuple[Stream, str], tuple[int, str | None]] = {}
        plain_ranks = not self._learned and all(
            rule.kind == RANK for rule in self._bracket_rules if rule.hint == "[rank"
        )
        if not (self._confirmed or self._learned):
            texts = {row.text for row in rows if row.stream.parent is None and row.time is None}
            bare = set(filterfalse(_may_have_prefix, texts))
        for row in rows:
            text = row.text
            if text in bare and row.time is None:
                continue
            if text[:5] == "[rank" and plain_ranks and (tag := compiled(_RANK_BEFORE_DATE).match(text)):
                row.stream = row.stream.nested(RANK, f"rank{tag[1]}", {"rank": int(tag[1])})
                row.text = text = text[tag.end() :]
            if text[4:5] == "-" and not self._learned and (stamp := read_timestamp(text)):
                row.text = text = text[stamp.end :]
                row.time = stamp.time
            if text in bare_after_time and row.stream.kind != RECORD:
                continue
            cut = text.find("]: ") + 3 if "]: " in text else text.find(") " if text[:1] == "(" else ": ") + 2
            rest = text[cut:]
            known = (row.stream, text[:cut])
            if rest in bare and known in seen:
                row.text, row.stream = rest, seen[known]
                continue
            time, stream, repeats = row.time, row.stream, row.repeats
            shape = (stream, with_zeros(text)) if time and not (row.level or self._learned) else None
            if shape and (header := logged.get(shape)):
                row.text, row.level = text[header[0] :], header[1]
            else:
                self._strip_row(row)
                plain = row.time is time and row.stream is stream and row.repeats == repeats
                if shape and plain and row not in self.fragments and text.endswith(row.text):
                    logged[shape] = len(text) - len(row.text), row.level
            if row.level is not None or row.time is not time or row in self.fragments or row.text[:6] == "[Rank ":
                others.add(row.text)
            elif row.text is text:
                (bare if time is None else bare_after_time).add(text)
            else:
                bare.add(row.text)
                if row.text == rest:
                    seen[known] = row.stream
        return bare | bare_after_time | others

    def _strip_row(self, row: Row) -> None:
        text = row.text
        timed = row.time is not None
        kinds: list[str] = []
        for _ in range(_DEEPEST_NESTING):
            if not text:
                break
            if timed and text.startswith(_CRI_TAGS) and text[8:9] in " ":
                self.fragments[row] = (text[:6], text[7] == "P")
                text = text[9:]
                break  # the rest may be half a prefix, so it waits until the fragments are joined
            if prefix := self._read_prefix(text, timed, kinds, row.stream):
                kinds.append(prefix.kind)
                if prefix.label:
                    row.stream = row.stream.nested(prefix.kind, prefix.label, prefix.fields)
                end, time, level = prefix.end, prefix.time, prefix.level
                timed = time is not None
            elif text.startswith(" [2") and read_timestamp(text[1:]):  # Megatron's
                end, time, level = 1, None, None
            elif (timed or text[0] not in " \t") and (header := read_header(text, timed)):
                end, time, level, fields = header
                if fields:
                    _name_writer(row, fields)
                timed = time is not None and level is None
            else:
                break
            text = text[end:]
            row.time = time or row.time
            row.level = level or row.level
        if text.startswith(LEVEL_WORDS):
            row.level = stated_level(text) or row.level
        if text.startswith("[Rank ") and (rank := stated_rank(text)) is not None:
            row.stream = row.stream.nested(MESSAGE, f"rank{rank}", {"rank": rank})
        if "x across cluster]" in text and (suffix := compiled(_RAY_REPEATS).search(text[-600:])):
            text = text[: -len(suffix[0])]
            row.repeats *= max(1, int(suffix[1]))
        if "] loc=" in text and (suffix := compiled(_AIRFLOW_SOURCE).search(text, len(text) - 300)):
            text = text[: suffix.start()].rstrip()
        if row.stream.kind == RECORD and text.startswith('  File "'):
            self.records_in_traces.add(row.stream)
        row.text = text

    def _read_prefix(self, text: str, timed: bool, taken: list[str], stream: Stream) -> Prefix | None:
        first = text[0]
        if first == " " and text.lstrip(" ").startswith(("[rank", "[default")):
            prefix = self._read_prefix(text.lstrip(" "), timed, taken, stream)
            return prefix and prefix._replace(end=prefix.end + len(text) - len(text.lstrip(" ")))
        rules = self._bracket_rules if first == "[" else launchers.PARENTHESIS_RULES if first == "(" else []
        if timed:
            rules = [*rules, *launchers.TIMED_RULES]
        if "\t" in text and first != "\t":
            rules = [*rules, launchers.GITHUB_JOB]
        for rule in rules:
            # The "[rank0]:" after a tee's own is PyTorch's.
            repeated = rule.kind == TEE and (TEE in taken or (text.startswith("[rank") and stream.find(TEE)))
            if not repeated and text.find(rule.hint, 0, _HINT_WINDOW) >= 0 and (prefix := rule.read(text)):
                return prefix
        for rule in self._confirmed:
            if not stream.find(rule.kind) and (prefix := rule.read(text)):
                return prefix
        for read in self._learned:
            if (prefix := read(text)) and prefix.kind not in taken and not stream.find(prefix.kind):
                return prefix
        return None


def _may_have_prefix(text: str) -> bool:
    """Of the known kinds. Those of launchers open with a bracket too, but for these."""
    return (
        may_open_with_header(text)
        or (text[:1] == " " and text.lstrip(" ")[:1] == "[")
        or ("\t" in text and text[0] != "\t")
        or "x across cluster]" in text
    )


def _name_writer(row: Row, fields: dict[str, Any]) -> None:
    """A logger may count ranks within a node, so PyTorch's own prefix comes first."""
    if "rank" in fields and row.stream.find(RANK):
        fields = {name: value for name, value in fields.items() if name != "rank"}
    if fields:
        row.stream = row.stream.nested(RECORD, " ".join(f"{name}{value}" for name, value in fields.items()), fields)
