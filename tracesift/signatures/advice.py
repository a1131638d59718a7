"""Picks the steps of a signature's advice that fit this failure and this job."""

from collections.abc import Iterator, Mapping, Sequence

from tracesift.model.signature import PLACEHOLDER, Advice, Signature
from tracesift.signatures.context import ASSUMED
from tracesift.signatures.printed import printed_fixes
from tracesift.signatures.searcher import Searcher

_MOST_SENTENCES = 2
_PLAIN_CHOICES = frozenset("abcdefghijklmnopqrstuvwxyz0123456789-|")


def printed_fix(message: str, known: Sequence[Advice] = ()) -> Advice | None:
    """The fix that the error itself gives, as a quotation.

    A sentence is left out if a `known` step names the same setting, since that step knows when it fits.
    """
    sentences = list(dict.fromkeys(printed_fixes(message, " ".join(step.text for step in known))))
    return Advice("fix", f"The error itself says: “{' '.join(sentences[:_MOST_SENTENCES])}”") if sentences else None


def fitting_advice(
    signature: Signature, message: str, details: Mapping[str, str], context: Mapping[str, str], searcher: Searcher
) -> Iterator[Advice]:
    if printed := printed_fix(message, signature.advice):
        yield printed
    context = {**ASSUMED, **context}
    for step in signature.advice:
        if _fits_job(step, context) and _fits_failure(step, details, searcher):
            # A backtick from the log would end the code span that the detail stands in.
            yield Advice(step.kind, PLACEHOLDER.sub(lambda match: details[match[1]].replace("`", "'"), step.text))


def _fits_job(step: Advice, context: Mapping[str, str]) -> bool:
    def has(facet: str, values: Sequence[str]) -> bool:
        return any(value in values for value in context.get(facet, "").split(", "))

    return all(has(*wanted) for wanted in step.only_for.items()) and not any(
        has(*unwanted) for unwanted in step.not_for.items()
    )


def _fits_failure(step: Advice, details: Mapping[str, str], searcher: Searcher) -> bool:
    return all(name in details for name in PLACEHOLDER.findall(step.text)) and all(
        _is_match(pattern, details.get(name, ""), searcher) for name, pattern in step.when.items()
    )


def _is_match(pattern: str, value: str, searcher: Searcher) -> bool:
    # Most conditions only list words, and compiling them all would slow every start.
    if _PLAIN_CHOICES.issuperset(pattern):
        return value in pattern.split("|")
    return searcher.finds(f"^(?:{pattern})$", value)
