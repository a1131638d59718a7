"""A signature's advice in plain words, where there is no log to choose the steps by or to fill them in from."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from tracesift.catalogue.conditions import case_in_words, jobs_in_words
from tracesift.model.signature import PLACEHOLDER, Advice, Signature
from tracesift.signatures.searcher import PatternSearcher

_CODE_SPAN = re.compile(r"(`[^`]*`)")


class WordedStep(NamedTuple):
    kind: str
    text: str
    jobs: str = ""  # "With Slurm", unless the heading says so


class AdviceGroup(NamedTuple):
    heading: str  # empty if the common case is the only one
    steps: list[WordedStep]


def advice_groups(signature: Signature) -> list[AdviceGroup]:
    """First the steps that a report gives when its log tells nothing special, then each case, then each kind of job."""
    searcher = PatternSearcher()
    headings = {frozenset(step.when.items()): step.heading for step in reversed(signature.advice) if step.heading}

    def is_common(when: Mapping[str, str]) -> bool:
        return all(pattern == ".+" or searcher.finds(f"^(?:{pattern})$", "") for pattern in when.values())

    quoted = {name for step in signature.advice if is_common(step.when) for name in PLACEHOLDER.findall(step.text)}
    common: list[WordedStep] = []
    by_case: dict[str, list[WordedStep]] = {}
    by_job: dict[str, list[WordedStep]] = {}
    for step in signature.advice:
        worded, jobs = WordedStep(step.kind, _without_placeholders(step, signature)), jobs_in_words(step)
        if any(step.when.get(name) == "" for name in quoted):
            continue  # for a log that lacks the detail, it repeats the step that quotes it
        if not is_common(step.when):
            heading = headings.get(frozenset(step.when.items())) or case_in_words(step.when, signature)
            by_case.setdefault(heading, []).append(worded._replace(jobs=jobs))
        else:
            (by_job.setdefault(jobs, []) if jobs else common).append(worded)
    groups = [AdviceGroup("In most cases" if by_case or by_job else "", common)] if common else []
    for heading in {**by_case, **by_job}:
        groups.append(AdviceGroup(heading, by_job.get(heading, []) + by_case.get(heading, [])))
    return groups


def _without_placeholders(step: Advice, signature: Signature) -> str:
    """As a manual writes them: `PATH` for a name, and N or M for a number in a sentence."""
    patterns = " ".join(rule.pattern or "" for rule in signature.messages)
    letters: dict[str, str] = {}

    def in_prose(match: re.Match[str]) -> str:
        name = match[1]
        is_labelled = match.string[: match.start()].lower().endswith(f"{name} ")  # "rank {rank}"
        is_size = name == "request"  # the GPU memory analysis sets it, and no pattern
        if not (is_labelled or is_size or re.search(rf"\(\?P?<{name}>(?:-\?)?\[?\\d", patterns)):
            return f"`{name.upper()}`"
        return letters.setdefault(name, "NMKL"[len(letters) % 4]) + (" bytes" if is_size else "")

    return "".join(
        PLACEHOLDER.sub((lambda match: match[1].upper()) if index % 2 else in_prose, piece)
        for index, piece in enumerate(_CODE_SPAN.split(step.text))
    )
