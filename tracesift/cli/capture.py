"""`tracesift capture`."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from tracesift.cli.options import (
    format_for,
    output_option,
    redact_option,
    refuse_overwriting,
    signatures_option,
    write_output,
)
from tracesift.cli.report_output import FORMATS, format_option, write_report

if TYPE_CHECKING:
    from tracesift.report import Format

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def duration(text: str) -> float:
    """In seconds. click shows this function's name as the option's type."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(s|m|min|h|)", text)
    if not match or not float(match[1]):
        raise click.BadParameter(f"{text!r} is not a duration such as 90s, 10m or 1h")
    return float(match[1]) * _UNITS[match[2]]


_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("capture", short_help="Say why a running job is hung.")
@click.argument("pids", nargs=-1, required=True, type=click.IntRange(min=1), metavar="PID...")
@click.option("--save", type=_FILE, metavar="FILE", help="Keep the samples in FILE, which `analyze` reads.")
@click.option("--interval", type=duration, default="3s", help="The time between the two samples. Default: 3s.")
@click.option("--log", type=_FILE, metavar="FILE", help="The job's log, which is analyzed with the samples.")
@click.option(
    "--when-silent",
    type=duration,
    help="First wait until the --log has not grown for this long, such as 10m. Ends quietly if the job ends first.",
)
@format_option
@output_option
@click.option("-v", "--verbose", is_flag=True, help="Show all evidence and full stacks.")
@click.option("--check", is_flag=True, help="Exit 1 when the outcome is failed or hung.")
@signatures_option
@redact_option
def command(
    pids: tuple[int, ...],
    save: Path | None,
    interval: float,
    log: Path | None,
    when_silent: float | None,
    report_format: "Format | None",
    output: Path | None,
    verbose: bool,
    check: bool,
    signatures: tuple[Path, ...],
    redact: bool,
) -> None:
    """Say why a running job is hung.

    Each PID is sampled twice, with every process under it: give the launcher's. No process is signalled or paused.
    """
    import msgspec

    from tracesift.api import analyze
    from tracesift.capture import Sampler
    from tracesift.capture.silence import wait_for_silence
    from tracesift.read import NamedInput
    from tracesift.signatures import load_database

    # Whatever can fail does so now, and not hours later when the job hangs.
    report_format = report_format or cast("Format", format_for(output, FORMATS))
    _check_files(save, output, log, waits=when_silent is not None)
    load_database(signatures)
    sampler = Sampler(pids, _warn)
    silent = None
    if when_silent and log:
        sampler.check_access()
        if not log.exists():
            _warn(f"{log} does not exist yet; waiting for it")
        silent = wait_for_silence(log, when_silent, sampler.job.is_running)
        if silent is None:
            return
    logs = [log] if log and log.exists() else []
    captured = msgspec.json.encode(sampler.capture(interval, silent if logs else None)).decode() + "\n"
    if save:
        write_output(captured, save)
    samples = NamedInput(str(save or "capture"), captured.encode())
    report = analyze(*logs, samples, signatures=signatures, redact=redact)
    write_report(report, report_format, output, verbose)
    if check and report.diagnosis.outcome in ("failed", "hung"):
        sys.exit(1)


def _warn(message: str) -> None:
    click.echo(f"tracesift: {message}", err=True)


def _check_files(save: Path | None, output: Path | None, log: Path | None, waits: bool) -> None:
    if waits and log is None:
        raise click.UsageError("--when-silent needs --log FILE, the log to watch")
    if str(save) == "-" or (save and output and save.resolve() == output.resolve()):
        raise click.UsageError("--save needs a file of its own, apart from the report")
    for path in (save, output):
        if path and log and path.resolve() == log.resolve():
            raise click.UsageError(f"{path} is the job's log, and would be overwritten")
        refuse_overwriting(path, [log] if log else [])
        if path and not os.access(path if path.exists() else path.parent, os.W_OK):
            raise click.UsageError(f"cannot write {path}: its folder is missing, or it is not writable")
    if log and not log.is_file() and (log.exists() or not waits):
        raise click.UsageError(f"--log needs a file that the job writes to, and {log} is none")
