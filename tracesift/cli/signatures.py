"""`tracesift signatures list`, `search`, `show`, `new` and `check`."""

import difflib
import shlex
import sys
from pathlib import Path

import click

from tracesift.cli.options import signatures_option, write_output
from tracesift.cli.terminal import terminal_width, wants_colour
from tracesift.errors import SignatureError
from tracesift.text.english import plural


@click.group("signatures", short_help="Look up the known failures, or add your own.")
def command() -> None:
    """Look up the known failures, or add your own."""


@command.command("list")
@click.option("--format", "list_format", type=click.Choice(["text", "markdown"]), default="text", show_default=True)
@signatures_option
def list_signatures(list_format: str, signatures: tuple[Path, ...]) -> None:
    """List every signature's id and title."""
    from tracesift.catalogue.markdown import render_catalogue
    from tracesift.catalogue.text import render_list
    from tracesift.signatures import load_database

    render = render_catalogue if list_format == "markdown" else render_list
    write_output(render(load_database(signatures)), None)


@command.command("search", context_settings={"ignore_unknown_options": True})  # as in `search exitcode -9`
@click.argument("words", nargs=-1, required=True)
@signatures_option
def search_signatures(words: tuple[str, ...], signatures: tuple[Path, ...]) -> None:
    """Find signatures by an error message or by words. Exits 1 when there is none."""
    from tracesift.catalogue.search import search
    from tracesift.catalogue.text import render_results
    from tracesift.signatures import load_database

    results = search(" ".join(words), load_database(signatures))
    if not results.hits:
        click.echo("Nothing matches. Try other words, or give the whole log to `tracesift analyze`.", err=True)
        sys.exit(1)
    write_output(render_results(results, terminal_width(100), wants_colour()), None)


@command.command()
@click.argument("signature_id", metavar="ID")
@signatures_option
def show(signature_id: str, signatures: tuple[Path, ...]) -> None:
    """Show one signature's explanation, advice and sources."""
    from tracesift.catalogue.text import render_signature
    from tracesift.signatures import load_database

    database = load_database(signatures)
    signature = database.get(signature_id)
    if signature is None:
        ids = [one.id for one in database]
        close = [one for one in ids if signature_id in one][:5] or difflib.get_close_matches(signature_id, ids)
        hint = f"did you mean {' or '.join(close)}?" if close else "`tracesift signatures list` names them all"
        raise SignatureError(f"no signature has the id {signature_id!r}; {hint}")
    write_output(render_signature(signature, database, terminal_width(100)), None)


@command.command()
@click.argument("signature_id", metavar="ID")
@click.option("--from", "log", required=True, metavar="LOG", help="A log that shows the failure; - for standard input.")
@click.option(
    "--signatures",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The folder to write ID.toml to. Default: the current one.",
)
def new(signature_id: str, log: str, folder: Path) -> None:
    """Draft a signature that matches a log's error."""
    from tracesift.authoring.draft import TO_DO, write_draft
    from tracesift.read import NamedInput

    path = write_draft(signature_id, NamedInput("<stdin>", sys.stdin.buffer) if log == "-" else log, folder)
    check_it = shlex.join(["tracesift", "signatures", "check", str(path)])
    write_output(f"Wrote {path}. Fill in each {TO_DO}, then run `{check_it}`.\n", None)


@command.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path), metavar="[PATH]")
def check(folder: Path | None) -> None:
    """Check a folder or file of signatures, or the built-in ones. Exits 1 when there is a problem."""
    from tracesift.authoring.check import check_folder

    result = check_folder(folder)
    verdict = plural(len(result.problems), "problem") if result.problems else "no problems"
    summary = f"{plural(result.signatures, 'signature')}, {plural(result.examples, 'example')}: {verdict}"
    write_output("\n".join([*result.problems, summary]) + "\n", None)
    if result.problems:
        sys.exit(1)
