"""Who wrote a line: the chain of prefixes before it, and the Writer that the chain amounts to."""

from typing import Any

from tracesift.model.log import Writer

RANK = "rank"  # PyTorch's own "[rank3]: "
TEE = "tee"  # torchrun's "[default3]:"
RECORD = "record"  # a logging header, which the record's later lines may lack
MESSAGE = "message"  # NCCL's "[Rank 3] ...", which may count within a process group
_ONE_PROCESS = frozenset({TEE, "mpi", "actor"})


class Stream:
    """One prefix under the prefixes that came before it. Equal chains are one object."""

    __slots__ = ("children", "fields", "kind", "label", "parent", "writer")

    def __init__(self, parent: "Stream | None", kind: str, label: str, fields: dict[str, Any]) -> None:
        self.parent = parent
        self.kind = kind
        self.label = label
        self.fields = fields
        self.children: dict[tuple[str, str], Stream] = {}
        self.writer: Writer  # set by resolve_writers

    def nested(self, kind: str, label: str, fields: dict[str, Any]) -> "Stream":
        """A second prefix of one kind takes the first one's place: another process's text was glued on."""
        child = self.children.get((kind, label))
        if child is None:
            same = self.find(kind)
            if same is not None and same.parent is not None and (kind != RECORD or same is self):
                return same.parent.nested(kind, label, fields)
            child = self.children[kind, label] = Stream(self, kind, label, fields)
        return child

    def find(self, kind: str) -> "Stream | None":
        stream: Stream | None = self
        while stream is not None and stream.kind != kind:
            stream = stream.parent
        return stream


def resolve_writers(root: Stream, base: Writer, records_in_traces: set[Stream]) -> list[Stream]:
    """Gives each stream its Writer. A logging header is part of the key only if it was repeated down a trace."""
    root.writer = base
    streams = [root]
    for parent in streams:
        writer = parent.writer
        rank = _only_rank(parent)
        if rank is not None:
            # The process tags only some of its lines with its rank; they are one stream all the same.
            key = writer.key if parent is root else f"{writer.key}/rank{rank}"
            writer = parent.writer = writer._replace(key=key, rank=rank)
        for child in parent.children.values():
            if child.kind == MESSAGE:
                child.writer = writer if writer.rank is not None else writer._replace(**child.fields)
                streams.append(child)
                continue
            silent = (child.kind == RANK and rank is not None) or (
                child.kind == RECORD and child not in records_in_traces
            )
            label = "" if silent else child.label
            key = f"{writer.key}/{label}" if writer.key and label else writer.key or label
            child.writer = writer._replace(key=key, **child.fields)
            streams.append(child)
    return streams


def _only_rank(stream: Stream) -> int | None:
    """The global rank of a stream that belongs to one process, if its lines agree on one."""
    if not stream.children:
        return None
    writer = stream.writer
    names_process = stream.parent is None and (writer.rank is not None or writer.local_rank is not None)
    if not names_process and stream.kind not in _ONE_PROCESS:
        return None
    children = stream.children.values()
    ranks = {child.fields["rank"] for child in children if child.kind == RANK}
    ranks = ranks or {child.fields["rank"] for child in children if "rank" in child.fields}
    if len(ranks) != 1:
        return None
    rank: int = ranks.pop()
    # An MPI task may be a whole launcher, whose workers have other ranks than its own.
    return rank if writer.rank in (None, rank) or stream.kind == TEE else None
