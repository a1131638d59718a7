"""Lays text out for a terminal: wrapped to its width, and coloured if it wants colour."""

import textwrap
from collections.abc import Iterable

from tracesift.text.english import shortened

DEFAULT_WIDTH = 100
BOLD, DIM = "1", "2"


class Screen:
    def __init__(self, width: int, colour: bool) -> None:
        self.width = width
        self._colour = colour
        self._lines: list[str] = []

    def text(self) -> str:
        return "\n".join(self._lines).strip("\n") + "\n"

    def paint(self, text: str, style: str | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._colour and style and text.strip() else text

    def add(self, lines: Iterable[str]) -> None:
        """Lines that are laid out already."""
        self._lines += lines

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, text: str) -> None:
        self.gap()
        self.wrap(text, style=BOLD)

    def wrap(
        self, text: str, lead: str = "", *, lead_style: str = DIM, style: str | None = None, most: int | None = None
    ) -> None:
        """A paragraph that hangs from `lead`, cut to `most` lines."""
        room = self.width - len(lead)
        parts = textwrap.wrap(text, room, break_on_hyphens=False)
        if most and len(parts) > most:
            parts[most - 1 :] = [shortened(" ".join(parts[most - 1 :]), room)]
        for number, part in enumerate(parts):
            self._lines.append((" " * len(lead) if number else self.paint(lead, lead_style)) + self.paint(part, style))
