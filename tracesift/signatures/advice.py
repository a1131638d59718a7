"""Picks the steps of a signature's advice that fit this failure and this job."""

from collections.abc import Iterator, Mapping, Sequence

from tracesift.model.signature import PLACEHOLDER, Advice, Signature
from tracesift.signatures.context import ASSUMED
from tracesift.signatures.searcher import Searcher


def fitting_advice(
    signature: Signature, message: str, details: Mapping[str, str], context: Mapping[str, str], searcher: Searcher
) -> Iterator[Advice]:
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
        searcher.finds(f"^(?:{pattern})$", details.get(name, "")) for name, pattern in step.when.items()
    )
