"""The catalogue for a terminal."""

import textwrap
from typing import TYPE_CHECKING

from tracesift.catalogue.advice import advice_groups
from tracesift.catalogue.areas import by_area
from tracesift.catalogue.related import related_to
from tracesift.model.signature import Signature
from tracesift.signatures import Database

if TYPE_CHECKING:
    from tracesift.catalogue.search import Results


def render_list(database: Database) -> str:
    width = max(len(signature.id) for signature in database)
    areas = [
        "\n".join([area, *(f"  {one.id:<{width}}  {one.title}" for one in own)]) for area, own in by_area(database)
    ]
    return "\n\n".join(areas) + "\n"


def render_signature(signature: Signature, database: Database, width: int) -> str:
    sections = {
        group.heading or "Advice": [
            _wrap(f"({step.jobs}) {step.text}" if step.jobs else step.text, width, f"  {step.kind:<5}  ")
            for step in group.steps
        ]
        for group in advice_groups(signature)
    }
    for heading, others in related_to(signature, database).items():
        sections[heading] = [_wrap(other.title, width, f"  {other.id}: ") for other in others]
    sections |= {
        "Example": [textwrap.indent(example.strip("\n"), "  ") for example in signature.examples[:1]],
        "Sources": [f"  {source}" for source in signature.sources],
        "File": [f"  {signature.path}"],
    }
    blocks = [
        f"{signature.id}: {signature.title}\n"
        f"kind: {signature.kind}; usual fault: {signature.fault}; retry helps: {signature.retry}",
        _wrap(signature.explanation, width),
        *("\n".join([heading, *lines]) for heading, lines in sections.items() if lines),
    ]
    return "\n\n".join(blocks) + "\n"


def render_results(results: "Results", width: int, colour: bool) -> str:
    """What matched is bold, or without colour in «quotes»."""
    corrections = ", ".join(f"{word} as {taken}" for word, taken in results.corrections.items())
    blocks = [_wrap(f"Read {corrections}.", width)] if corrections else []
    for signature, part, excerpt in results.hits:
        # Marks that no excerpt holds, since the analyzer strips control characters.
        marked = "".join(f"\x02{text}\x03" if matched else text for text, matched in excerpt).replace("\x03\x02", "")
        shown = _wrap(marked, width, f"  {part}: ") if marked else f"  {part}"
        start, end = ("\x1b[1m", "\x1b[0m") if colour else ("«", "»")
        harmless = " (harmless)" if signature.kind == "harmless" else ""
        blocks.append(f"{signature.id}: {signature.title}{harmless}\n" + shown.translate({2: start, 3: end}))
    more = f"{results.more} more match less well. " if results.more else ""
    return "\n\n".join([*blocks, f"{more}`tracesift signatures show ID` prints the advice."]) + "\n"


def _wrap(text: str, width: int, lead: str = "") -> str:
    return textwrap.fill(text, width, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)
