"""A known failure, as its TOML file states it. docs/writing-signatures.md explains every key."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from tracesift.model.log import Line
from tracesift.model.stacks import Frame

FORMAT = 1
SHORTEST_PHRASE = 5
CLASS_PREFIX = "class:"  # in `explains`
ANY_EXCEPTION = "*"
NEARBY_LINES = 8  # on each side of a message

Confidence = Literal["high", "medium", "low"]
Fault = Literal["code", "data", "configuration", "environment", "hardware", "unknown"]
Retry = Literal["yes", "maybe", "no"]
Kind = Literal["cause", "symptom", "hang", "harmless"]
Facet = Literal[
    "framework", "accelerator", "system", "launcher", "scheduler", "backend", "workload", "library", "evidence"
]

FACETS: tuple[Facet, ...] = get_args(Facet)
LISTED_FACETS = ("library", "evidence")  # a job has several of these, joined by ", "

# Kinds of marker whose phrases are compared with an exception's name, and never looked for in a log.
NAME_LISTS = ("script-error", "outside-trouble", "crash")

CONFIDENCE_ORDER: Mapping[Confidence | None, int] = {"high": 3, "medium": 2, "low": 1, None: 0}


class Message(NamedTuple):
    """What `[[message]]` clauses are matched against: a line of output, or an exception."""

    text: str  # on one line; an exception is written `Type: text`
    lines: Sequence[Line]  # that it was read from; at least one
    exception: str | None = None
    frames: Sequence[Frame] = ()
    nearby: Callable[[], Iterable[Line]] = tuple  # its first line and NEARBY_LINES on each side


class MessageRule(NamedTuple):
    text: tuple[str, ...]  # when the file gives none, the names in `exception`
    exception: tuple[str, ...] = ()
    pattern: str | None = None
    unless: str | None = None
    frame: str | None = None
    unless_frame: str | None = None
    innermost: str | None = None
    caller: str | None = None  # the frame before the innermost
    nearby: str | None = None
    unless_nearby: str | None = None
    confidence: Confidence = "high"
    retry: Retry | None = None  # in place of the signature's
    warning: bool = False
    waits: int = 0  # it only says that the program waits; so many at the log's end make that a hang
    shutdown: bool = False  # a server logs it at every orderly stop
    words: bool = False
    instead_of: str | None = None  # a more general signature, which then does not count for this message
    last_resort: bool = False  # it only relays another error, or says no more than that something failed
    details: Mapping[str, str] = {}

    @property
    def is_routine(self) -> bool:
        """Whether a healthy program may print it too."""
        return self.words or self.shutdown or self.waits > 0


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
    heading: str = ""  # `when` in plain words, for the catalogue; steps with the same `when` share it
    only_for: Mapping[str, Sequence[str]] = {}  # by facet of the job's context
    not_for: Mapping[str, Sequence[str]] = {}


class Signature(NamedTuple):
    id: str
    title: str
    explanation: str
    area: str  # its folder
    path: str
    kind: Kind = "cause"
    fault: Fault = "unknown"
    retry: Retry = "maybe"
    classes: tuple[str, ...] = ()
    explains: tuple[str, ...] = ()  # ids: a class is replaced by its members as the database is built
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


class MessageMatch(NamedTuple):
    signature: Signature
    rule: MessageRule
    line: Line  # the message's line that holds the phrase
    details: Mapping[str, str]

    @property
    def retry(self) -> Retry:
        return self.rule.retry or self.signature.retry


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
    interrupted: bool = False
    wait: str = ""  # tells apart shapes of one name, for the advice
    polls: bool = False  # it wakes by itself, so its use of the CPU shows nothing
    operation: str | None = None  # finds the frame whose function names a collective


class Marker(NamedTuple):
    """A wording that is no failure, and tells how a run went: its start, a checkpoint, an exit, a collective."""

    marks: str
    text: tuple[str, ...]
    pattern: str | None = None
    unless: str | None = None
    details: Mapping[str, str] = {}
    common: bool = False  # healthy logs are full of it, so a big log is not searched for it
    examples: tuple[str, ...] = ()
