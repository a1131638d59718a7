"""The sample logs that the form offers: those that samples/expected.toml labels."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tracesift.resources import data_folder


class OfferedSample(NamedTuple):
    name: str
    about: str
    path: Path


@cache
def offered_samples() -> dict[str, OfferedSample]:
    folder = data_folder("samples")
    listed = tomllib.loads((folder / "expected.toml").read_text(encoding="utf-8"))
    return {
        name: OfferedSample(name, entry["about"], folder / name) for name, entry in listed.items() if "about" in entry
    }
