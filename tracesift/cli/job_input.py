"""From a command's PATH arguments to a report."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tracesift.cli.options import refuse_overwriting
from tracesift.cli.terminal import ProgressBar

if TYPE_CHECKING:
    from tracesift.model.report import Report

paths_argument = click.argument("paths", nargs=-1, metavar="[PATH]...")


def analyze_paths(paths: Sequence[str], output: Path | None, signatures: Sequence[Path], redact: bool) -> "Report":
    if not paths and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("no input: give a log's path, pipe a log in, or give - and paste one")
    refuse_overwriting(output, [*(paths or ["-"]), *signatures])
    # The analysis makes millions of tuples and no cycles, and the process ends with it.
    gc.disable()
    from tracesift.api import analyze
    from tracesift.read import NamedInput

    inputs = [
        NamedInput("<stdin>", sys.stdin.buffer) if path == "-" else path for path in dict.fromkeys(paths or ["-"])
    ]
    with ProgressBar("MB", scale=1_000_000) as bar:
        return analyze(*inputs, signatures=signatures, redact=redact, on_progress=bar.update)
