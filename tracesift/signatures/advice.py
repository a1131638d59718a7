"""Picks the steps of a signature's advice that fit this failure and this job."""

from collections.abc import Iterator, Mapping

from tracesift.model.signature import PLACEHOLDER, Advice, Signature
from tracesift.signatures.searcher import Searcher


def fitting_advice(
    signature: Signature, message: str, details: Mapping[str, str], context: Mapping[str, str], searcher: Searcher
) -> Iterator[Advice]:
    details = {**context, **details}
    for step in signature.advice:
        applies = all(searcher.finds(f"^(?:{pattern})$", details.get(name, "")) for name, pattern in step.when.items())
        if applies and all(name in details for name in PLACEHOLDER.findall(step.text)):
            # A backtick from the log would end the code span that the detail stands in.
            yield Advice(step.kind, PLACEHOLDER.sub(lambda match: details[match[1]].replace("`", "'"), step.text))
