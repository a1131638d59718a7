"""Reads a folder of signatures. Parsing TOML takes longer than a whole analysis, so the checked tables are cached."""

import contextlib
import json
import os
import zlib
from pathlib import Path
from typing import Any

from tracesift.errors import SignatureError
from tracesift.resources import data_folder
from tracesift.version import __version__

SHAPES_FILE = "shapes.toml"
MARKERS_ENDING = ".markers.toml"

Tables = dict[str, dict[str, Any]]  # by path within the folder


def read_folder(folder: Path) -> Tables:
    stamps = stamp_files(folder)
    cache = _cache_file(folder)
    cached = _read_cache(cache)
    if cached.get("stamps") == stamps:
        tables: Tables = cached["tables"]
        return tables
    built_in = folder == data_folder("signatures")  # its patterns were checked before release
    old_stamps, old_tables = cached.get("stamps", {}), cached.get("tables", {})
    tables = {
        name: old_tables[name]
        if old_stamps.get(name) == stamp
        else read_file(folder, name, compile_patterns=not built_in)
        for name, stamp in stamps.items()
    }
    _write_cache(cache, {"stamps": stamps, "tables": tables})
    return tables


def read_file(folder: Path, name: str, compile_patterns: bool = True) -> dict[str, Any]:
    from tracesift.signatures.schema import MarkersFile, ShapesFile, SignatureFile
    from tracesift.signatures.validation import read_table

    declared = MarkersFile if name.endswith(MARKERS_ENDING) else ShapesFile if name == SHAPES_FILE else SignatureFile
    return read_table(folder / name, declared, compile_patterns)


def stamp_files(folder: Path) -> dict[str, list[int]]:
    """Each TOML file's path within the folder, with what changes when the file does."""
    if not folder.is_dir():
        problem = "is a file; name the folder that holds it" if folder.exists() else "no such folder of signatures"
        raise SignatureError(f"{folder}: {problem}")
    stamps = {}
    root = os.fspath(folder)
    try:
        for parent, folders, names in os.walk(root, onerror=_raise):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in names:
                if name.endswith(".toml") and not name.startswith("."):
                    path = os.path.join(parent, name)
                    status = os.stat(path)
                    stamps[path[len(root) :].lstrip(os.sep)] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    except OSError as error:
        raise SignatureError(f"{error.filename}: {error.strerror}") from None
    if not stamps:
        raise SignatureError(f"{folder}: holds no signature (no .toml file)")
    return dict(sorted(stamps.items()))


def _raise(error: OSError) -> None:
    raise error


def _cache_file(folder: Path) -> str:
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return os.path.join(
        home, "tracesift", f"signatures-{__version__}-{zlib.crc32(os.fsencode(folder.resolve())):08x}.json"
    )


def _read_cache(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            cached = json.load(file)
        return dict(cached) if cached["stamps"].keys() == cached["tables"].keys() else {}
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return {}


def _write_cache(path: str, content: dict[str, Any]) -> None:
    # Without a writable cache, every run is slower and just as right.
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = f"{path}.{os.getpid()}"
        with open(draft, "w", encoding="utf-8") as file:
            file.write(json.dumps(content))
        os.replace(draft, path)
