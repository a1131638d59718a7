"""Reads the figures of an out-of-memory message."""

import re

_LONGEST_MESSAGE = 4000
_UNITS = {"bytes": 1, "B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40, "EB": 10**18}
_SIZE = r"(\d{1,18}(?:\.\d{1,6})?) ?(bytes|[KMGT]iB|E?B)\b"
_FIGURES = {
    "request": (rf"[Tt]r(?:ied|ying) to allocate {_SIZE}", rf"Requested +: {_SIZE}"),
    "beyond": (rf"more than {_SIZE}",),
    "total": (rf"{_SIZE} total capacity", rf"total capaci?ty of {_SIZE}", rf"Device limit +: {_SIZE}"),
    "free": (rf"{_SIZE} (?:is )?free", rf"Free \(according to CUDA\): {_SIZE}"),
    "allocated": (rf"{_SIZE} already allocated", rf"{_SIZE} is allocated by PyTorch", rf"allocated +: {_SIZE}"),
    "reserved": (rf"{_SIZE} reserved in total",),
    "unused": (rf"{_SIZE} cached", rf"{_SIZE} is reserved by PyTorch but unallocated"),
    "process": (rf"this process has {_SIZE} memory in use",),
    "allowed": (rf"{_SIZE} allowed",),
}


def read_sizes(message: str) -> dict[str, float]:
    """In bytes; "gpu" is the device's number."""
    message = message[:_LONGEST_MESSAGE]
    figures: dict[str, float] = {}
    for name, patterns in _FIGURES.items():
        if match := next(filter(None, (re.search(pattern, message) for pattern in patterns)), None):
            figures[name] = float(match[1]) * _UNITS[match[2]]
    if gpu := re.search(r"\bGPU (\d{1,3})\b", message):
        figures["gpu"] = int(gpu[1])
    return figures
