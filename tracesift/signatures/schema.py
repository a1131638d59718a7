"""The keys of every kind of file in a signature folder. Defaults that matter are in model/signature.py."""

from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct, field

from tracesift.model.signature import ANY_EXCEPTION, Confidence, Facet, Fault, Kind, Retry

T = TypeVar("T")


class Text(str):
    """Not blank."""


class Sentence(str):
    """Text whose line breaks count as spaces."""


class Name(str):
    """Lower-case words joined by hyphens."""


class Explained(str):
    """An id, or `class:` and a name."""


class Phrase(str):
    """One line, long enough to search a log for."""


class ExceptionName(str):
    """A type's name, with or without its module."""


class Pattern(str):
    """A regular expression."""


class PatternOrEmpty(str):
    pass


class Several(list[T], Generic[T]):
    """A list, or one value that stands for a list of one."""


class Table(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    pass


class MessageTable(Table):
    text: Several[Phrase] | None = None
    exception: Several[ExceptionName] | None = None
    pattern: Pattern | None = None
    unless: Pattern | None = None
    frame: Pattern | None = None
    unless_frame: Pattern | None = None
    innermost: Pattern | None = None
    caller: Pattern | None = None
    nearby: Pattern | None = None
    unless_nearby: Pattern | None = None
    confidence: Confidence | None = None
    retry: Retry | None = None
    warning: bool = False
    waits: Annotated[int, Meta(ge=1)] | None = None
    shutdown: bool = False
    words: bool = False
    instead_of: str | None = None
    last_resort: bool = False
    details: dict[str, Sentence] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.text and (not self.exception or ANY_EXCEPTION in self.exception):
            raise ValueError("needs `text`, or the name of an `exception`")


class ExitTable(Table):
    signal: Annotated[int, Meta(ge=1, le=64)] | None = None
    confidence: Confidence | None = None


class StacksTable(Table):
    main: Several[Name]
    every_worker: Several[Name] | None = None
    some_worker: Several[Name] | None = None
    no_worker: bool = False
    stalled: bool = False
    suspected: bool = False
    at: Literal["main", "worker"] | None = None
    confidence: Confidence | None = None

    def __post_init__(self) -> None:
        if not self.main:
            raise ValueError("`main` needs a shape")


class AdviceTable(Table):
    kind: Literal["fix", "check"]
    text: Sentence
    when: dict[str, PatternOrEmpty] = field(default_factory=dict)
    heading: Sentence | None = None
    only_for: dict[Facet, Several[Name]] = field(default_factory=dict)
    not_for: dict[Facet, Several[Name]] = field(default_factory=dict)


class ExampleTable(Table):
    log: Text


class SignatureFile(Table):
    format: int
    id: Name
    title: Sentence
    explanation: Sentence
    kind: Kind | None = None
    fault: Fault | None = None
    retry: Retry | None = None
    classes: Several[Name] | None = None
    explains: Several[Explained] | None = None
    stops: bool = False
    bystander: bool = False
    analysis: (
        Literal["gpu-memory", "collectives", "workers", "non-finite-loss", "waits", "stall", "vanished", "build"] | None
    ) = None
    sources: Several[Sentence] | None = None
    message: list[MessageTable] = field(default_factory=list)
    exit: list[ExitTable] = field(default_factory=list)
    stacks: list[StacksTable] = field(default_factory=list)
    advice: list[AdviceTable] = field(default_factory=list)
    example: list[ExampleTable] = field(default_factory=list)
    near_miss: list[ExampleTable] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not (self.message or self.exit or self.stacks or self.analysis):
            raise ValueError("message: needs at least one [[message]], [[exit]] or [[stacks]]")


class ShapeTable(Table):
    name: Name
    says: Sentence
    roles: Several[Literal["main", "rank", "worker", "thread"]] | None = None
    through: Several[Pattern] | None = None
    innermost: Pattern | None = None
    unless: Pattern | None = None
    thread: Pattern | None = None
    library_only: bool = False
    cut_off: bool = False
    interrupted: bool = False
    wait: Name | None = None
    polls: bool = False
    operation: Pattern | None = None


class ShapesFile(Table):
    format: int
    libraries: Several[Pattern] | None = None
    shape: list[ShapeTable] = field(default_factory=list)


class MarkerTable(Table):
    marks: Name
    text: Several[Text]
    pattern: Pattern | None = None
    unless: Pattern | None = None
    details: dict[str, Sentence] = field(default_factory=dict)
    common: bool = False
    examples: Several[Text] | None = None


class MarkersFile(Table):
    format: int
    marker: list[MarkerTable] = field(default_factory=list)
