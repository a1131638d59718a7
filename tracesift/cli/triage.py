"""`tracesift triage`."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tracesift.cli.options import (
    format_for,
    output_option,
    redact_option,
    refuse_overwriting,
    signatures_option,
    write_output,
)
from tracesift.cli.terminal import ProgressBar, terminal_width, wants_colour
from tracesift.errors import InputError

if TYPE_CHECKING:
    from tracesift.triage.summary import Summary

_FORMATS = ("text", "json", "csv", "html")


@click.command("triage", short_help="Say what is killing a cluster's jobs.")
@click.argument("paths", nargs=-1, required=True, metavar="DIR...")
@click.option(
    "--format",
    "report_format",
    type=click.Choice(_FORMATS),
    help="Default: text, or what the name of the -o file ends in.",
)
@output_option
@click.option("-v", "--verbose", is_flag=True, help="In text, list every cause, group, host and job.")
@click.option(
    "--depth",
    type=click.IntRange(1, 100),
    metavar="N",
    help="Jobs stand N levels below DIR: 3 for DIR/user/date/job. Default: found from the layout.",
)
@click.option(
    "--jobs", "processes", type=click.IntRange(min=1), metavar="N", help="Read N jobs at once. Default: one a core."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which must see the same files.")
@signatures_option
@redact_option
def command(
    paths: tuple[str, ...],
    report_format: str | None,
    output: Path | None,
    verbose: bool,
    depth: int | None,
    processes: int | None,
    scheduler: str | None,
    signatures: tuple[Path, ...],
    redact: bool,
) -> None:
    """Say what is killing a cluster's jobs.

    The jobs below DIR are found from the layout: job ids in names, rank files, attempt folders and run folders.
    """
    from tracesift.triage.examine import make_settings, shown
    from tracesift.triage.layout import find_jobs
    from tracesift.triage.model import SkippedPath
    from tracesift.triage.summary import summarise

    if scheduler is not None and processes:
        raise click.UsageError("--jobs is for this machine; with --scheduler, the cluster's workers do the work")
    if scheduler is not None and not scheduler.strip():
        raise click.UsageError("--scheduler needs an address, such as tcp://HOST:8786")
    if output and not output.parent.is_dir():  # not after an hour's work
        raise click.UsageError(f"cannot write {output}: no such folder")
    refuse_overwriting(output, [*paths, *signatures])
    report_format = report_format or format_for(output, _FORMATS)
    settings = make_settings(signatures, redact)
    jobs, skipped = find_jobs(paths, depth, str(output) if output else None)
    if not jobs:
        raise InputError(f"found no log or job folder in {', '.join(paths)}" + f" at depth {depth}" * bool(depth))
    if scheduler:
        from tracesift.triage.cluster import run_on_cluster

        running = run_on_cluster(jobs, settings, scheduler)
    else:
        from tracesift.triage.local import run_locally

        running = run_locally(jobs, settings, processes)
    results = []
    with ProgressBar("jobs") as bar, closing(running):
        for result in running:
            results.append(result)
            bar.update(len(results), len(jobs))
    inputs = (shown(os.path.abspath(path), settings) for path in dict.fromkeys(paths))
    skipped = [SkippedPath(shown(path, settings), shown(why, settings)) for path, why in skipped]
    summary = summarise(results, inputs, depth, skipped)
    write_output(_render(summary, report_format, verbose, to_terminal=output is None), output)


def _render(summary: "Summary", report_format: str, verbose: bool, to_terminal: bool) -> str:
    from tracesift.report.screen import DEFAULT_WIDTH
    from tracesift.triage import csv_report, json_report, text_report

    if report_format == "json":
        return json_report.render_json(summary)
    if report_format == "csv":
        return csv_report.render_csv(summary)
    if report_format == "html":
        from tracesift.triage.html_report import render_html

        return render_html(summary)
    width = terminal_width(DEFAULT_WIDTH) if to_terminal else DEFAULT_WIDTH
    return text_report.render_text(summary, verbose=verbose, width=width, colour=to_terminal and wants_colour())
