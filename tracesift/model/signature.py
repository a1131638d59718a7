"""A known failure, as its TOML file states it. docs/writing-signatures.md explains every key."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

Confidence = Literal["high", "medium", "low"]
Fault = Literal["code", "data", "configuration", "environment", "hardware", "unknown"]
Retry = Literal["yes", "maybe", "no"]
Kind = Literal["cause", "symptom", "hang", "harmless"]

CONFIDENCE_ORDER: Mapping[Confidence | None, int] = {"high": 3, "medium": 2, "low": 1, None: 0}


class MessageRule(NamedTuple):
    text: tuple[str, ...]
    pattern: str | None = None
    unless: str | None = None
    frame: str | None = None
    unless_frame: str | None = None
    nearby: str | None = None
    unless_nearby: str | None = None
    confidence: Confidence = "high"
    warning: bool = False
    words: bool = False
    last_resort: bool = False
    details: Mapping[str, str] = {}


class ExitRule(NamedTuple):
    signal: int | None = None  # None: any exit that is not a success
    confidence: Confidence = "high"


PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_]+)\}")  # in a step of advice
UNSEEN = "unseen"  # as a main process's shape: none printed a stack


class StackRule(NamedTuple):
    main: tuple[str, ...]
    every_worker: tuple[str, ...] = ()
    some_worker: tuple[str, ...] = ()
    no_worker: bool = False
    stalled: bool = False
    suspected: bool = False
    at: Literal["main", "worker"] = "main"
    confidence: Confidence = "medium"


class Advice(NamedTuple):
    kind: Literal["fix", "check"]
    text: str
    when: Mapping[str, str] = {}


class Signature(NamedTuple):
    id: str
    title: str
    explanation: str
    area: str  # its folder
    path: str
    kind: Kind = "cause"
    fault: Fault = "unknown"
    retry: Retry = "maybe"
    explains: tuple[str, ...] = ()
    stops: bool = False
    bystander: bool = False
    analysis: str | None = None
    messages: tuple[MessageRule, ...] = ()
    exits: tuple[ExitRule, ...] = ()
    stacks: tuple[StackRule, ...] = ()
    advice: tuple[Advice, ...] = ()
    sources: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    near_misses: tuple[str, ...] = ()


class Shape(NamedTuple):
    """A place where a process can stand, recognised by its frames."""

    name: str
    says: str
    roles: tuple[str, ...] = ()
    through: tuple[str, ...] = ()
    innermost: str | None = None
    unless: str | None = None
    thread: str | None = None
    library_only: bool = False
    cut_off: bool = False


class Marker(NamedTuple):
    """A wording that is no failure, and tells how a run went: its start, a checkpoint, an exit, a collective."""

    marks: str
    text: tuple[str, ...]
    pattern: str | None = None
    unless: str | None = None
    details: Mapping[str, str] = {}
    common: bool = False  # healthy logs are full of it, so a big log is not searched for it
    examples: tuple[str, ...] = ()
