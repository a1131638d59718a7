"""`tracesift signatures list`, `show` and `check`."""

import difflib
import sys
import textwrap
from pathlib import Path

import click

from tracesift.cli.options import signatures_option, write_output
from tracesift.cli.terminal import terminal_width
from tracesift.errors import SignatureError
from tracesift.text.english import plural


@click.group("signatures", short_help="List, show or check the known failures.")
def command() -> None:
    """List, show or check the known failures."""


@command.command("list")
@click.option("--format", "list_format", type=click.Choice(["text", "markdown"]), default="text", show_default=True)
@signatures_option
def list_signatures(list_format: str, signatures: tuple[Path, ...]) -> None:
    """List every signature's id and title."""
    from tracesift.report.catalogue import by_area, render_catalogue
    from tracesift.signatures import load_database

    database = load_database(signatures)
    if list_format == "markdown":
        write_output(render_catalogue(database), None)
        return
    width = max(len(signature.id) for signature in database)
    areas = [
        "\n".join([area, *(f"  {one.id:<{width}}  {one.title}" for one in own)]) for area, own in by_area(database)
    ]
    write_output("\n\n".join(areas) + "\n", None)


@command.command()
@click.argument("signature_id", metavar="ID")
@signatures_option
def show(signature_id: str, signatures: tuple[Path, ...]) -> None:
    """Show one signature's explanation, advice and sources."""
    from tracesift.signatures import load_database

    database = load_database(signatures)
    signature = database.get(signature_id)
    if signature is None:
        ids = [one.id for one in database]
        close = [one for one in ids if signature_id in one][:5] or difflib.get_close_matches(signature_id, ids)
        hint = f"did you mean {' or '.join(close)}?" if close else "`tracesift signatures list` names them all"
        raise SignatureError(f"no signature has the id {signature_id!r}; {hint}")
    width = terminal_width(100)

    def wrap(text: str, lead: str = "") -> str:
        return textwrap.fill(
            text, width, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
        )

    def condition(when: dict[str, str]) -> str:
        return "".join(f"(when {name} is {value or 'unknown'}) " for name, value in when.items())

    sections = {
        "Advice": [wrap(condition(dict(step.when)) + step.text, f"  {step.kind:<5}  ") for step in signature.advice],
        "Explains": [wrap(", ".join(signature.explains), "  ")] if signature.explains else [],
        "Example": [textwrap.indent(example.strip("\n"), "  ") for example in signature.examples[:1]],
        "Sources": [f"  {source}" for source in signature.sources],
        "File": [f"  {signature.path}"],
    }
    blocks = [
        f"{signature.id}: {signature.title}\n"
        f"kind: {signature.kind}; usual fault: {signature.fault}; retry helps: {signature.retry}",
        wrap(signature.explanation),
        *("\n".join([heading, *lines]) for heading, lines in sections.items() if lines),
    ]
    write_output("\n\n".join(blocks) + "\n", None)


@command.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path), metavar="[DIR]")
def check(folder: Path | None) -> None:
    """Check the signatures in DIR, or the built-in ones. Exits 1 when there is a problem."""
    from tracesift.authoring.check import check_folder

    result = check_folder(folder)
    verdict = plural(len(result.problems), "problem") if result.problems else "no problems"
    summary = f"{plural(result.signatures, 'signature')}, {plural(result.examples, 'example')}: {verdict}"
    write_output("\n".join([*result.problems, summary]) + "\n", None)
    if result.problems:
        sys.exit(1)
