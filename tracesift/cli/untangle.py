"""`tracesift untangle`."""

from pathlib import Path

import click

from tracesift.cli.job_input import analyze_paths, paths_argument
from tracesift.cli.options import output_option, redact_option, write_output


@click.command("untangle", short_help="Print interleaved tracebacks as clean ones.")
@paths_argument
@output_option
@redact_option
def command(paths: tuple[str, ...], output: Path | None, redact: bool) -> None:
    """Print the log's tracebacks as clean, ordinary ones: one for each group of equal stacks, with its count."""
    from tracesift.report.tracebacks import render_tracebacks

    write_output(render_tracebacks(analyze_paths(paths, output, (), redact)), output)
