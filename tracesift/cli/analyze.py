"""`tracesift analyze`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from tracesift.cli.job_input import analyze_paths, paths_argument
from tracesift.cli.options import format_for, output_option, redact_option, signatures_option, write_output
from tracesift.cli.terminal import terminal_width, wants_colour

if TYPE_CHECKING:
    from tracesift.report import Format

_FORMATS = ("text", "json", "markdown", "html")


@click.command("analyze", short_help="Say why a job died or hung.")
@paths_argument
@click.option(
    "--format",
    "report_format",
    type=click.Choice(_FORMATS),
    help="Default: text, or what the name of the -o file ends in.",
)
@output_option
@click.option("-v", "--verbose", is_flag=True, help="Show every incident, all evidence and full stacks.")
@click.option("--check", is_flag=True, help="Exit 1 when the outcome is failed or hung.")
@signatures_option
@redact_option
def command(
    paths: tuple[str, ...],
    report_format: "Format | None",
    output: Path | None,
    verbose: bool,
    check: bool,
    signatures: tuple[Path, ...],
    redact: bool,
) -> None:
    """Say why a job died or hung.

    Each PATH is a log, a folder, an archive or a notebook, and together they are one job. Use - or a pipe for standard
    input.
    """
    report_format = report_format or cast("Format", format_for(output, _FORMATS))
    report = analyze_paths(paths, output, signatures, redact)
    if report_format == "text" and output is None:
        from tracesift.report.screen import DEFAULT_WIDTH
        from tracesift.report.text import render_text

        text = render_text(report, verbose=verbose, width=terminal_width(DEFAULT_WIDTH), colour=wants_colour())
    else:
        from tracesift.report import render

        text = render(report, report_format, verbose=verbose)
    write_output(text, output)
    if check and report.diagnosis.outcome in ("failed", "hung"):
        sys.exit(1)
