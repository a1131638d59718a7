"""The built-in signatures, with the user's own laid over them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from tracesift.errors import SignatureError
from tracesift.model.signature import (
    CLASS_PREFIX,
    NAME_LISTS,
    Advice,
    ExitRule,
    Marker,
    MessageRule,
    Shape,
    Signature,
    StackRule,
)
from tracesift.resources import data_folder
from tracesift.signatures.folders import MARKERS_ENDING, SHAPES_FILE, read_folder

ENVIRONMENT_VARIABLE = "TRACESIFT_SIGNATURES"


class Database:
    def __init__(
        self,
        signatures: Iterable[Signature],
        shapes: Sequence[Shape],
        libraries: Sequence[str],
        markers: Sequence[Marker],
        *,
        is_built_in: bool = False,
    ) -> None:
        self.is_built_in = is_built_in  # nothing is laid over it
        self.markers = markers
        self.line_markers = [marker for marker in markers if marker.marks not in NAME_LISTS]
        self._name_lists = [marker for marker in markers if marker.marks in NAME_LISTS]
        self._by_id = {signature.id: signature for signature in signatures}
        self.shapes = shapes
        self.libraries = libraries

    def __iter__(self) -> Iterator[Signature]:
        return iter(self._by_id.values())

    def __len__(self) -> int:
        return len(self._by_id)

    def get(self, signature_id: str) -> Signature | None:
        return self._by_id.get(signature_id)

    def names(self, kind: str) -> tuple[str, ...]:
        """One of the NAME_LISTS."""
        return tuple(name for marker in self._name_lists if marker.marks == kind for name in marker.text)

    @cached_property
    def rules_by_phrase(self) -> Mapping[str, list[tuple[str, int]]]:
        """For each lower-case phrase, the ids and message clauses that need it."""
        rules = defaultdict(list)
        for signature in self:
            for number, rule in enumerate(signature.messages):
                for phrase in rule.text:
                    rules[phrase.lower()].append((signature.id, number))
        return rules

    @cached_property
    def by_signal(self) -> Mapping[int | None, tuple[Signature, ExitRule]]:
        return {rule.signal: (signature, rule) for signature in self for rule in signature.exits}

    @cached_property
    def of_stacks(self) -> Sequence[Signature]:
        return [signature for signature in self if signature.stacks]

    @cached_property
    def literals(self) -> frozenset[str]:
        """What the reader must look for. Words are left out: healthy logs have them, and a paste is kept whole."""
        wanted: list[MessageRule | Marker] = [rule for one in self for rule in one.messages if not rule.words]
        wanted += [marker for marker in self.line_markers if not marker.common and marker.marks != "context"]
        return frozenset(phrase.lower() for rule in wanted for phrase in rule.text)


def load_database(folders: Sequence[str | os.PathLike[str]] = ()) -> Database:
    """Later folders win: the built-in one, then TRACESIFT_SIGNATURES, then `folders`. Read once a process."""
    named = [name for name in os.environ.get(ENVIRONMENT_VARIABLE, "").split(os.pathsep) if name]
    return _load(tuple(Path(name) for name in (*named, *folders)))


def read_database(folders: Sequence[Path]) -> Database:
    """The built-in one with these folders over it, as their files are now."""
    tables = [(folder, read_folder(folder)) for folder in (data_folder("signatures"), *folders)]
    return build_database(tables, is_built_in=not folders)


_load = lru_cache(maxsize=8)(read_database)


def build_database(
    folders: Sequence[tuple[Path, Mapping[str, dict[str, Any]]]], *, is_built_in: bool = False
) -> Database:
    signatures: dict[str, Signature] = {}
    shapes: list[Shape] = []
    libraries: list[str] = []
    markers: list[Marker] = []
    members: dict[str, list[str]] = defaultdict(list)
    for folder, tables in folders:
        own: dict[str, Signature] = {}
        own_markers: list[Marker] = []
        for name, table in tables.items():
            if name == SHAPES_FILE:
                shapes[:0] = [Shape(**_frozen(shape)) for shape in table.get("shape", ())]
                libraries += table.get("libraries", ())
                continue
            if name.endswith(MARKERS_ENDING):
                own_markers += [Marker(**_frozen(marker)) for marker in table.get("marker", ())]
                continue
            signature = _signature(table, os.path.join(folder, name), os.path.dirname(name) or "custom")
            if signature.id in own:
                raise SignatureError(f"{signature.path}: id: is also the id of {own[signature.id].path}")
            own[signature.id] = signature
            # A signature that replaces a built-in one stays in its classes.
            for class_name in signature.classes:
                members[CLASS_PREFIX + class_name].append(signature.id)
        signatures |= own
        markers[:0] = own_markers
    return Database(_with_classes_resolved(signatures, members), shapes, libraries, markers, is_built_in=is_built_in)


def with_signature(database: Database, table: Mapping[str, Any]) -> Database:
    """The database with one more signature, which has no file yet."""
    return Database([*database, _signature(table, "", "")], database.shapes, database.libraries, database.markers)


def _with_classes_resolved(
    signatures: Mapping[str, Signature], members: Mapping[str, list[str]]
) -> Iterator[Signature]:
    """A class brings in no signature that explains this one in turn. An unknown class stays, for `check` to name."""
    reach = {
        one.id: dict.fromkeys(other for name in one.explains for other in members.get(name, [name]))
        for one in signatures.values()
    }
    for one in signatures.values():
        explains = tuple(
            other for other in reach[one.id] if other in one.explains or one.id not in reach.get(other, ())
        )
        yield one if explains == one.explains else one._replace(explains=explains)


def _frozen(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


def _message_rule(table: Mapping[str, Any]) -> MessageRule:
    plain = _frozen(table)
    if not plain.get("text"):
        plain["text"] = tuple(name.replace("::", ".").rpartition(".")[2] for name in plain["exception"])
    return MessageRule(**plain)


def _signature(table: Mapping[str, Any], path: str, area: str) -> Signature:
    plain = _frozen(table)
    del plain["format"]
    return Signature(
        messages=tuple(_message_rule(rule) for rule in plain.pop("message", ())),
        exits=tuple(ExitRule(**rule) for rule in plain.pop("exit", ())),
        stacks=tuple(StackRule(**_frozen(rule)) for rule in plain.pop("stacks", ())),
        advice=tuple(Advice(**step) for step in plain.pop("advice", ())),
        examples=tuple(example["log"] for example in plain.pop("example", ())),
        near_misses=tuple(example["log"] for example in plain.pop("near_miss", ())),
        path=path,
        area=area,
        **plain,
    )
