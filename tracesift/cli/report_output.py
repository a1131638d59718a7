"""Prints one job's report, for `analyze` and `capture`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tracesift.cli.options import write_output
from tracesift.cli.terminal import terminal_width, wants_colour

if TYPE_CHECKING:
    from tracesift.model.report import Report
    from tracesift.report import Format

FORMATS = ("text", "json", "markdown", "html")

format_option = click.option(
    "--format",
    "report_format",
    type=click.Choice(FORMATS),
    help="Default: text, or what the name of the -o file ends in.",
)


def write_report(report: "Report", report_format: "Format", output: Path | None, verbose: bool) -> None:
    if report_format == "text" and output is None:
        from tracesift.report.screen import DEFAULT_WIDTH
        from tracesift.report.text import render_text

        text = render_text(report, verbose=verbose, width=terminal_width(DEFAULT_WIDTH), colour=wants_colour())
    else:
        from tracesift.report import render

        text = render(report, report_format, verbose=verbose)
    write_output(text, output)
