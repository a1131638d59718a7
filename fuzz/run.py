"""Fuzzes one part of tracesift with atheris (`pip install atheris`). Anything but a TracesiftError is a find.

python fuzz/run.py readers|dumps|parsers|signatures [libFuzzer options, such as -max_total_time=300]
"""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tracesift"]):
    import importlib
    import pkgutil

    import tracesift

    # Modules that are imported lazily must be instrumented too.
    for module in pkgutil.walk_packages(tracesift.__path__, "tracesift."):
        if module.name.split(".")[1] in ("read", "parse", "signatures", "diagnose", "report"):
            importlib.import_module(module.name)

from tracesift.api import run_pipeline
from tracesift.read import read_inputs
from tracesift.read.dumps import dump_kind, read_dump
from tracesift.signatures.database import build_database
from tracesift.signatures.folders import read_file

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = Path(tempfile.mkdtemp(prefix="tracesift-fuzz-"))
LIMITS = tracesift.Limits(unpacked_bytes=4 << 20)
LONGEST_INPUT = 6000
HANGS = ROOT / "tests/recordings/hangs"
OTHER_RANKS = [HANGS / "mismatch-recorder/trace_0", HANGS / "mismatch-recorder/trace_1"]
LOG = b'Traceback (most recent call last):\n  File "fit.py", line 3, in <module>\n    go()\nKeyError: 1\n'


def readers(data: bytes) -> None:
    with contextlib.suppress(tracesift.TracesiftError):
        read_inputs([data], ["traceback"], limits=LIMITS)


def readers_seeds() -> Iterator[bytes]:
    yield from (LOG, gzip.compress(LOG), bz2.compress(LOG), lzma.compress(LOG), LOG.decode().encode("utf-16"))
    for compression in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
            archive.writestr("attempt_0/1/stderr.log", LOG)
            archive.writestr("attempt_0/1/error.json", json.dumps({"message": {"message": LOG.decode()}}))
        yield buffer.getvalue()
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("rank0.log")
        member.size = len(LOG)
        archive.addfile(member, io.BytesIO(LOG))
    yield buffer.getvalue()[:2048]
    outputs = [{"output_type": "error", "traceback": [LOG.decode()]}, {"output_type": "stream", "text": ["a\n"]}]
    yield json.dumps({"cells": [{"cell_type": "code", "outputs": outputs}], "nbformat": 4}, indent=1).encode()
    yield json.dumps({"log": LOG.decode(), "stream": "stderr", "time": "2026-01-01T00:00:00Z"}).encode()


def dumps(data: bytes) -> None:
    """As one rank's file among real ones, so that the ranks are compared too."""
    with contextlib.suppress(tracesift.TracesiftError):
        if (kind := dump_kind(data)) and not read_dump("trace_2", kind, [data], str).notes:
            tracesift.render(tracesift.analyze(*OTHER_RANKS, tracesift.NamedInput("trace_2", data)), verbose=True)


def dumps_seeds() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in HANGS.glob("*/trace_2*"))
    yield (HANGS / "mismatch-json/rank2.json").read_bytes()
    capture = json.loads((HANGS / "frozen-capture.json").read_bytes())
    for sample in capture["samples"]:
        sample["processes"] = [{**one, "threads": one["threads"][-1:]} for one in sample["processes"][1:4]]
    yield json.dumps(capture, separators=(",", ":")).encode()


def parsers(data: bytes) -> None:
    with contextlib.suppress(tracesift.TracesiftError):
        report = tracesift.analyze_text(data.decode(errors="replace"))
        for report_format in ("text", "json", "markdown", "html"):
            tracesift.render(report, report_format, verbose=True)


def parsers_seeds() -> Iterator[bytes]:
    for path in (*ROOT.glob("samples/*.log"), *ROOT.glob("tests/formats/recorded/*")):
        yield path.read_bytes()[-LONGEST_INPUT:]
    for signature in tracesift.signatures.load_database():
        yield from (example.encode() for example in signature.examples[:2])


def signatures(data: bytes) -> None:
    for name in ("fuzzed.toml", "shapes.toml"):
        (SCRATCH / name).write_bytes(data)
        with contextlib.suppress(tracesift.TracesiftError):
            database = build_database([(SCRATCH, {name: read_file(SCRATCH, name)})])
            logs = [example.encode() for signature in database for example in signature.examples[:1]]
            tracesift.render(run_pipeline(logs or [LOG], database=database))


def signatures_seeds() -> Iterator[bytes]:
    for path in ROOT.glob("signatures/**/*.toml"):
        if path.stat().st_size < 2500 or path.stem == "shapes":
            yield path.read_bytes().replace(path.stem.encode(), b"fuzzed")


def main() -> None:
    targets = {
        "readers": (readers, readers_seeds),
        "dumps": (dumps, dumps_seeds),
        "parsers": (parsers, parsers_seeds),
        "signatures": (signatures, signatures_seeds),
    }
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    target, seeds = targets[sys.argv[1]]
    corpus = SCRATCH / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(seeds()):
        (corpus / str(number)).write_bytes(seed)
    options = [f"-max_len={LONGEST_INPUT}", "-timeout=20", f"-artifact_prefix={SCRATCH}/", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], *options, str(corpus)], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
