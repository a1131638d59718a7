"""Finds a Hydra trial's error in submitit's `_result.pkl`.

Hydra catches the error and returns it, so the trial's logs only say "Job completed successfully".
"""

from collections.abc import Iterator

LARGEST_RESULT = 4 << 20  # a failed trial's holds little but its settings
_FAILED = 2  # hydra.core.utils.JobStatus
_CLASS, _CALL = object(), object()
_MARKS = {"STACK_GLOBAL": _CLASS, "REDUCE": _CALL}


def is_hydra_result(head: bytes) -> bool:
    return head.startswith(b"\x80") and b"hydra.core.utils" in head[:64] and b"JobReturn" in head[:80]


def trial_error(data: bytes) -> str | None:
    """`Type: message`, if the trial failed. The pickle is only listed, never loaded."""
    try:
        values = list(_values(data))
        status = len(values) - values[::-1].index("JobStatus")
        error = values.index("_return_value", status)
        named, built = values.index(_CLASS, error), values.index(_CALL, error)
    except ValueError:
        return None
    if _FAILED not in values[status:error]:
        return None
    name = values[named - 1]
    arguments = [value for value in values[named + 1 : built] if isinstance(value, str | int)]
    if name == "unpickle_exception_with_attrs" and "args" in arguments[2:]:  # tblib's layout, which Dask turns on
        name, arguments = arguments[1], arguments[arguments.index("args") + 1 :]
        if "errno" in arguments:
            arguments = arguments[:2] + (
                arguments[arguments.index("filename") + 1 :][:1] if "filename" in arguments else []
            )
    if name == "KeyError":
        arguments = list(map(repr, arguments))
    elif len(arguments) > 1 and isinstance(arguments[0], int):  # an OSError
        arguments = [f"[Errno {arguments[0]}] {arguments[1]}", *map(repr, arguments[2:])]
    return ": ".join(map(str, (name, *arguments)))


def _values(data: bytes) -> Iterator[object]:
    """Its strings and integers in order, and where a class is named or called."""
    import pickletools

    memo: list[object] = []
    last: object = None
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name == "MEMOIZE":
            memo.append(last)
            continue
        if opcode.name.endswith("GET"):
            last = memo[argument] if isinstance(argument, int) and 0 <= argument < len(memo) else None
        else:
            last = argument if "UNICODE" in opcode.name or "INT" in opcode.name else None
        yield _MARKS.get(opcode.name, last)
