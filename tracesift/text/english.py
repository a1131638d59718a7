"""Small pieces of English that diagnoses and reports share."""

from collections.abc import Iterable

_MOST_RANGES = 8


def number_ranges(numbers: Iterable[int], most: int | None = _MOST_RANGES) -> str:
    """`0, 1, 3-63`; past `most` ranges, the rest are counted."""
    spans = to_spans(numbers)
    shown = spans[:most]
    parts = [str(low) if low == high else f"{low}{', ' if high == low + 1 else '-'}{high}" for low, high in shown]
    hidden = sum(high - low + 1 for low, high in spans[len(shown) :])
    return ", ".join(parts) + (f" and {hidden:,} more" if hidden else "")


def to_spans(numbers: Iterable[int]) -> list[list[int]]:
    spans: list[list[int]] = []
    for number in sorted(set(numbers)):
        if spans and number == spans[-1][1] + 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return spans


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s")


def ranks_phrase(ranks: Iterable[int]) -> str:
    distinct = set(ranks)
    return f"{'rank' if len(distinct) == 1 else 'ranks'} {number_ranges(distinct)}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 1 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 3, 0)].rstrip() + "..."


def agreeing(does: str, count: int) -> str:
    """`does` is in the singular."""
    verb, _, rest = does.partition(" ")
    verb = {"is": "are", "has": "have", "watches": "watch"}.get(verb, verb.removesuffix("s"))
    return does if count == 1 else f"{verb} {rest}".rstrip()
