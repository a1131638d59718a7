"""A PyTorch flight-recorder dump, as pickle or JSON, reduced to where its rank stands in each process group.

The layout is that of torch/csrc/distributed/c10d/FlightRecorderDetail.hpp.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec

from tracesift.model.dumps import Call, CallState, Dump, Group, Recording
from tracesift.model.log import ANONYMOUS, Writer
from tracesift.model.stacks import Frame
from tracesift.read.dumps import plain_pickle
from tracesift.read.dumps.errors import CutOffError, NotADumpError, TooBigError

T = TypeVar("T")
Entry = dict[str, Any]

MOST_ENTRIES = 250_000
MOST_GROUPS = 256
MOST_RANKS = 1 << 20
_KEPT_FINISHED = 12  # a rank can finish its side of a mismatched collective, and block a few calls later
_KEPT_UNFINISHED = 8
_KEPT_FRAMES = 200
_KEPT_TENSORS = 8
_KEPT_CHARS = 500
_PEER = re.compile(r" (?:\d{1,7}|\?)(?:->|<-)(\d{1,7})$")
_RANK_IN_NAME = (
    re.compile(r"(?i)(?<!local[_-])(?<!node[_-])rank[_.=-]?(\d{1,6})(?!\d)[^/]*$"),
    re.compile(r"(?<!\d)(\d{1,6})(?:\.[a-z][a-z0-9]*)*$"),  # PyTorch appends it to any prefix
    re.compile(r"(?i)(?:^|/)rank[_.=-]?(\d{1,6})/[^/]*$"),
)


def read_recorder(name: str, data: bytes, show: Callable[[str], str]) -> Dump:
    path = name[-300:].replace("\\", "/")
    rank = next((int(match[1]) for pattern in _RANK_IN_NAME if (match := pattern.search(path))), None)
    writer = ANONYMOUS if rank is None else Writer(f"rank{rank}", rank=rank)
    notes = ["has no rank at the end of its name, which is where PyTorch puts it"] if rank is None else []
    try:
        root = plain_pickle.load(data) if data.startswith(b"\x80") else _load_json(data)
    except CutOffError:
        notes.append("is a flight-recorder dump that is cut off or damaged, so its newest entries are lost")
        return Dump(name, len(data), writer, Recording(readable=False), notes=tuple(notes))
    try:
        recording = _Reducer(show).reduce(root)
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        raise NotADumpError("starts like a flight-recorder dump, but is not laid out as one") from None
    return Dump(name, len(data), writer, recording, notes=tuple(notes))


def _load_json(data: bytes) -> Any:
    if data.count(b"[") + data.count(b"{") > plain_pickle.MOST_CONTAINERS:
        raise TooBigError(f"{plain_pickle.MOST_CONTAINERS:,} lists and dictionaries")
    try:
        return msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"))
    except (ValueError, RecursionError, msgspec.DecodeError):
        raise CutOffError from None


class _Reducer:
    """A value of the wrong type raises one of the built-in errors."""

    def __init__(self, show: Callable[[str], str]) -> None:
        self._shown = cache(show)
        self._frames: dict[int, Frame] = {}  # by `id`: a pickle's entries share their frames

    def reduce(self, root: dict[str, Any]) -> Recording:
        entries = _typed(root.get("entries", []), list)
        configs = _typed(root.get("pg_config", {}), dict)
        if len(entries) > MOST_ENTRIES:
            raise TooBigError(f"{MOST_ENTRIES:,} entries")
        by_group: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            by_group[entry["process_group"][0]].append(entry)
        # Gloo files every group under the empty name, where the last one to be made overwrites the others.
        names = list(dict.fromkeys([*by_group, *filter(None, configs)]))
        if len(names) > MOST_GROUPS:
            raise TooBigError(f"{MOST_GROUPS} process groups")
        backend = self._text(entries[-1]["profiling_name"]).partition(":")[0] if entries else None
        statuses = root.get("pg_status", {})
        only = configs.get("", {}) if len(names) <= 1 and len(statuses) <= 1 else {}
        groups = [self._group(name, by_group[name], configs.get(name, only), statuses) for name in names or ["0"]]
        return Recording(tuple(groups), backend)

    def _group(self, name: str, entries: list[Entry], config: dict[str, Any], statuses: dict[str, Any]) -> Group:
        collectives = [entry for entry in entries if not entry.get("is_p2p")]
        transfers = [entry for entry in entries if entry.get("is_p2p")]
        calls = sorted((*self._calls(collectives), *self._calls(transfers)), key=lambda call: call.order)
        last = _number(collectives[-1]) if collectives else None
        if last is None and name == "0" and not transfers and "0" in statuses:  # the default group is made first
            last = max(_integer(statuses["0"]["last_enqueued_collective"]), 0)
        description = entries[-1]["process_group"][1] if entries else config.get("desc", "")
        members = _members(_typed(config.get("ranks", "[]"), str))
        return Group(self._text(name), self._text(description), members, last, tuple(calls))

    def _calls(self, entries: list[Entry]) -> list[Call]:
        """Calls finish in order, and the parts of a coalesced one are never marked: all up to a finished one have."""
        end = len(entries)
        while end and _state(entries[end - 1]) != "finished":
            end -= 1
        start = max(end - _KEPT_FINISHED, 0)
        kept = sorted({*range(start, min(end + _KEPT_UNFINISHED, len(entries))), len(entries) - 1} - {-1})
        return [self._call(entries[index], passed=index < end) for index in kept]

    def _call(self, entry: Entry, *, passed: bool) -> Call:
        backend, _, label = self._text(entry["profiling_name"]).rpartition(":")
        peer = _PEER.search(label)
        frames = _typed(entry.get("frames", []), list)[:_KEPT_FRAMES]
        sizes = _typed(entry.get("input_sizes") or [], list)[:_KEPT_TENSORS]
        dtypes = _typed(entry.get("input_dtypes") or [], list)[:_KEPT_TENSORS]
        return Call(
            group=self._text(entry["process_group"][0]),
            number=_number(entry),
            operation=_shared(label.partition(" ")[0]),
            state="finished" if passed and backend != "gloo" else _state(entry),  # Gloo runs two calls at a time
            order=_integer(entry.get("record_id", 0)),
            sizes=_shared(tuple(tuple(map(_integer, size[:16])) for size in sizes)),
            dtypes=_shared(tuple(map(self._text, dtypes))),
            point_to_point=bool(entry.get("is_p2p")),
            peer=int(peer[1]) if peer else None,
            frames=_shared(tuple(map(self._frame, reversed(frames)))),
            issued=_integer(entry.get("time_created_ns") or 0) / 1e9 or None,
            timeout=_integer(entry.get("timeout_ms") or 0) / 1e3 or None,
        )

    def _frame(self, frame: dict[str, Any]) -> Frame:
        if id(frame) not in self._frames:
            file, function = self._text(frame["filename"]), self._text(frame["name"])
            self._frames[id(frame)] = Frame(file, _integer(frame["line"]) or None, function)
        return self._frames[id(frame)]

    def _text(self, value: object) -> str:
        return self._shown(_typed(value, str)[:_KEPT_CHARS])


def _state(entry: Entry) -> CallState:
    if entry.get("state") == "completed":
        return "finished"
    if not entry.get("retired"):
        return "pending"
    # Gloo marks nothing completed, so a call that timed out there looks finished.
    return "finished" if entry["profiling_name"].startswith("gloo:") else "timed-out"


def _number(entry: Entry) -> int:
    return _integer(entry.get("p2p_seq_id" if entry.get("is_p2p") else "collective_seq_id", entry.get("seq_id")))


def _integer(value: object) -> int:
    """JSON dumps give some numbers as strings."""
    number = int(value[:20]) if isinstance(value, str) else _typed(value, int)
    if abs(number) >= 1 << 64:
        raise ValueError
    return number


def _typed(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError
    return value


@lru_cache(maxsize=512)
def _members(ranks: str) -> tuple[int, ...]:
    members = msgspec.json.decode(ranks, type=tuple[int, ...])
    if members and not (min(members) >= 0 and max(len(members), *members) < MOST_RANKS):
        raise ValueError
    return members


@lru_cache(maxsize=2048)
def _shared(value: T) -> T:
    """One copy for the thousands of ranks that make the same calls."""
    return value
