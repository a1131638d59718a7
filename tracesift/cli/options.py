"""Options and output that several commands share."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import click

from tracesift.errors import TracesiftError

_FORMATS = {".json": "json", ".md": "markdown", ".html": "html", ".csv": "csv"}
_LOG_SUFFIXES = frozenset({".log", ".out", ".err", ".ipynb", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".tar"})

signatures_option = click.option(
    "--signatures",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A folder of your own signatures, laid over the built-in ones. Also: TRACESIFT_SIGNATURES.",
)
redact_option = click.option(
    "--redact/--no-redact", default=True, help="Mask credentials found in the log. On by default."
)
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write to FILE, not to standard output.",
)


def format_for(output: Path | None, formats: Collection[str]) -> str:
    """The format that an output file's name asks for."""
    wanted = _FORMATS.get(output.suffix.lower() if output else "", "text")
    if wanted != "text" and wanted not in formats:
        raise click.UsageError(f"this command cannot write {wanted}; choose a format with --format")
    return wanted


def refuse_overwriting(output: Path | None, inputs: Sequence[str | Path] = ()) -> None:
    """Stops a command whose output would replace an input. `inputs` are files, folders and `-` for standard input.

    An earlier report of ours may be replaced, wherever it lies.
    """
    if output is None or str(output) == "-" or not os.path.isfile(output):
        return
    named = [path for path in inputs if _is_same(output, path)]
    if (not named or len(inputs) > 1) and _is_earlier_report(output):
        return
    if named or any(_lies_in(output, path) for path in inputs):
        raise click.UsageError(f"{output} is an input, and the report would overwrite it")
    if any(_was_piped(output, path) for path in inputs):
        raise click.UsageError(f"{output} looks like the log that is piped in, and the report would overwrite it")


def _is_same(output: Path, path: str | Path) -> bool:
    try:
        return os.path.samestat(output.stat(), os.stat(sys.stdin.fileno() if path == "-" else path))
    except (OSError, ValueError):
        return False


def _is_earlier_report(path: Path) -> bool:
    from tracesift.read.saved_reports import is_saved_output

    return is_saved_output(path)


def _lies_in(output: Path, folder: str | Path) -> bool:
    """Also through a link, in either direction."""
    real = Path(os.path.realpath(output))
    return os.path.isdir(folder) and any(
        real.is_relative_to(os.path.realpath(path)) or _is_same(output, path) for path in _tree(folder)
    )


def _tree(folder: str | Path) -> Iterator[str | Path]:
    yield folder
    for parent, folders, files in os.walk(folder):
        yield from (os.path.join(parent, name) for name in (*folders, *files))


def _was_piped(output: Path, path: str | Path) -> bool:
    """A pipe hides its source, so `cat a.log | tracesift analyze -o a.log` shows only in the file's name or text."""
    import mmap

    if path != "-" and not Path(path).is_fifo():
        return False
    if not _LOG_SUFFIXES.isdisjoint(output.suffixes) and output.stat().st_size:
        return True
    try:
        start = b"" if path != "-" or sys.stdin.isatty() else sys.stdin.buffer.peek()[:4096]  # type: ignore[union-attr]
        with output.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return bool(start.strip()) and content.find(start) >= 0
    except (OSError, ValueError, AttributeError):
        return False


def write_output(text: str, output: Path | None) -> None:
    to_file = output is not None and str(output) != "-"
    try:
        if output and to_file:
            output.write_text(text, encoding="utf-8", errors="replace", newline="")
        else:
            sys.stdout.write(text)
            sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TracesiftError(f"cannot write {output if to_file else 'the report'}: {error.strerror}") from None
