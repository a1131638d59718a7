"""`tracesift analyze`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from tracesift.cli.job_input import analyze_paths, paths_argument
from tracesift.cli.options import format_for, output_option, redact_option, signatures_option
from tracesift.cli.report_output import FORMATS, format_option, write_report

if TYPE_CHECKING:
    from tracesift.report import Format


@click.command("analyze", short_help="Say why a job died or hung.")
@paths_argument
@format_option
@output_option
@click.option("-v", "--verbose", is_flag=True, help="Show every incident, all evidence and full stacks.")
@click.option("--check", is_flag=True, help="Exit 1 when the outcome is failed or hung.")
@click.option("--should-retry", is_flag=True, help="Exit 0 when the job failed and a retry may work, and 1 otherwise.")
@signatures_option
@redact_option
def command(
    paths: tuple[str, ...],
    report_format: "Format | None",
    output: Path | None,
    verbose: bool,
    check: bool,
    should_retry: bool,
    signatures: tuple[Path, ...],
    redact: bool,
) -> None:
    """Say why a job died or hung.

    Each PATH is a log, a folder, an archive or a notebook, and together they are one job. Use - or a pipe for standard
    input.
    """
    if check and should_retry:
        raise click.UsageError("--check and --should-retry both set the exit status; give one")
    report_format = report_format or cast("Format", format_for(output, FORMATS))
    report = analyze_paths(paths, output, signatures, redact)
    write_report(report, report_format, output, verbose)
    if check and report.diagnosis.outcome in ("failed", "hung"):
        sys.exit(1)
    if should_retry and report.diagnosis.retry not in ("yes", "maybe"):
        sys.exit(1)
