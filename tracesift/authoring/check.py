"""Checks a folder of signatures: its keys, its references, and its examples against the whole database."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tracesift.api import run_pipeline
from tracesift.authoring.branches import unreached_branches
from tracesift.authoring.draft import TO_DO
from tracesift.errors import SignatureError, TracesiftError
from tracesift.model.report import Report
from tracesift.model.signature import CLASS_PREFIX, FACETS, PLACEHOLDER, UNSEEN, Marker, Signature
from tracesift.read import NamedInput
from tracesift.resources import data_folder
from tracesift.signatures.context import marker_fits
from tracesift.signatures.database import Database, build_database
from tracesift.signatures.folders import read_file, read_folder, stamp_files
from tracesift.signatures.searcher import PatternSearcher

_LONGEST_MESSAGE = 12  # lines of an example


class CheckResult(NamedTuple):
    signatures: int
    examples: int
    problems: list[str]


def check_folder(folder: Path | None = None) -> CheckResult:
    """Checks a folder or one file; by default, the built-in folder. A user's must leave its examples intact."""
    built_in = data_folder("signatures")
    folder = built_in if folder is None else folder
    folder, names = (folder.parent, [folder.name]) if folder.is_file() else (folder, list(stamp_files(folder)))
    problems: list[str] = []
    tables = {}
    for name in names:
        try:
            tables[name] = read_file(folder, name)
        except SignatureError as error:
            problems.append(str(error))
    is_all_built_in = folder.resolve() == built_in.resolve() and len(names) > 1
    beneath = [] if is_all_built_in else [(built_in, read_folder(built_in))]
    database = build_database([*beneath, (folder, tables)])
    paths = {str(folder / name) for name in tables}
    own = [signature for signature in database if str(Path(signature.path)) in paths]
    for signature in own:
        checks = (_left_to_do, _references, _unset_details, _unknown_contexts, _examples)
        problems += [f"{signature.path}: {problem}" for check in checks for problem in check(signature, database)]
    for name, table in tables.items():
        problems += [f"{folder / name}: {problem}" for problem in _markers(table)]
    if beneath:
        problems += _stolen_examples(database, {signature.id: signature for signature in own})
    return CheckResult(len(own), sum(len(one.examples) + len(one.near_misses) for one in own), problems)


def _left_to_do(signature: Signature, _: Database) -> Iterator[str]:
    texts = {"title": signature.title, "explanation": signature.explanation}
    texts |= {f"advice[{number}].text": step.text for number, step in enumerate(signature.advice, 1)}
    texts |= {f"near_miss[{number}].log": log for number, log in enumerate(signature.near_misses, 1)}
    for key, text in texts.items():
        if text.startswith(f"{TO_DO}: "):
            yield f"{key}: fill in {text.removeprefix(f'{TO_DO}: ').rstrip('.')}"


def _references(signature: Signature, database: Database) -> Iterator[str]:
    for other in signature.explains:
        result = database.get(other)
        if other.startswith(CLASS_PREFIX):
            classes = ", ".join(sorted({name for one in database for name in one.classes}))
            yield f"explains: no signature is in {other!r}; the classes are {classes}"
        elif result is None:
            yield f"explains: no signature has the id {other!r}"
        elif signature.id in result.explains:
            yield f"explains: {other!r} explains this signature in turn"
    for number, message in enumerate(signature.messages, 1):
        if message.instead_of and (message.instead_of == signature.id or database.get(message.instead_of) is None):
            yield f"message[{number}].instead_of: no other signature has the id {message.instead_of!r}"
    shapes = {shape.name for shape in database.shapes}
    for number, rule in enumerate(signature.stacks, 1):
        for key in ("main", "every_worker", "some_worker"):
            for name in set(getattr(rule, key)) - shapes - ({UNSEEN} if key == "main" else set()):
                yield f"stacks[{number}].{key}: no shape is named {name!r}"


def _unset_details(signature: Signature, _: Database) -> Iterator[str]:
    """An analysis sets details of its own, so its signatures are not checked."""
    patterns = (one for rule in signature.messages for one in (rule.pattern, rule.frame, rule.innermost, rule.caller))
    groups = (name for pattern in patterns for name in re.findall(r"\(\?P?<(\w+)>", pattern or ""))
    known = {*groups, *(name for rule in signature.messages for name in rule.details)}
    for number, step in enumerate(() if signature.analysis else signature.advice, 1):
        for name in sorted({*PLACEHOLDER.findall(step.text), *step.when} - known):
            yield f"advice[{number}]: no [[message]] sets the detail {name!r}"


def _unknown_contexts(signature: Signature, database: Database) -> Iterator[str]:
    contexts = [marker.details for marker in database.markers if marker.marks == "context"]
    for number, step in enumerate(signature.advice, 1):
        for key, facets in (("only_for", step.only_for), ("not_for", step.not_for)):
            for facet, values in facets.items():
                known = sorted({details[facet] for details in contexts if facet in details})
                for value in sorted(set(values).difference(known)):
                    yield f"advice[{number}].{key}.{facet}: is {value!r}, and must be one of {', '.join(known)}"


def _markers(table: Mapping[str, Any]) -> Iterator[str]:
    searcher = PatternSearcher()
    for number, written in enumerate(table.get("marker", ()), 1):
        marker = Marker(**written)
        if not marker.examples:
            yield f"marker[{number}].examples: needs at least one"
        for example in marker.examples:
            if not marker_fits(marker, example, searcher):
                yield f"marker[{number}].examples: does not match {example!r}"
        for facet in sorted(marker.details.keys() - set(FACETS)) if marker.marks == "context" else ():
            yield f"marker[{number}].details.{facet}: unknown key; the keys are {', '.join(FACETS)}"


def _analyze(log: str, database: Database) -> Report:
    return run_pipeline([NamedInput("example", log.encode())], database=database)


def _examples(signature: Signature, database: Database) -> Iterator[str]:
    messages: list[str] = []
    for key, logs, should_match in (("example", signature.examples, True), ("near_miss", signature.near_misses, False)):
        if not logs:
            yield f"{key}: needs at least one [[{key}]]"
        for number, log in enumerate(logs, 1):
            try:
                report = _analyze(log, database)
            except TracesiftError as error:
                yield f"{key}[{number}]: {error}"
                continue
            messages += _possible_messages(log, report) if should_match else ()
            if _matches(signature, report, should_match) != should_match:
                wanted = "must match" if should_match else "must not match"
                yield f"{key}[{number}]: {wanted}, and was diagnosed as {_verdict(report)}"
            yield from (f"{key}[{number}]: {note}" for note in report.notes)
    for number, rule in enumerate(signature.messages, 1):
        for branch in unreached_branches(rule, messages):
            yield (
                f"message[{number}].pattern: no phrase or example reaches the branch `{branch}`;"
                " add its wording to `text`, or an example of it"
            )


def _possible_messages(log: str, report: Report) -> Iterator[str]:
    """Each line as written and as cleaned, alone and with those that may continue it."""
    for texts in (log.splitlines(), *([line.text for line in incident.lines] for incident in report.incidents)):
        lines = [text.strip() for text in texts if text.strip()]
        for index, line in enumerate(lines):
            yield line
            yield " ".join(lines[index : index + _LONGEST_MESSAGE])


def _matches(signature: Signature, report: Report, as_headline: bool) -> bool:
    if signature.kind == "harmless":
        return report.diagnosis.outcome not in ("failed", "hung")
    if as_headline:
        return report.diagnosis.id == signature.id
    findings = (finding for incident in report.incidents for finding in incident.findings)
    return any(finding.id == signature.id and finding.standing in ("cause", "independent") for finding in findings)


def _verdict(report: Report) -> str:
    diagnosis = report.diagnosis
    return f"{diagnosis.id or 'no signature'} ({diagnosis.outcome})"


def _stolen_examples(database: Database, own: dict[str, Signature]) -> Iterator[str]:
    phrases = {phrase.lower() for signature in own.values() for rule in signature.messages for phrase in rule.text}
    for signature in database:
        for number, log in enumerate(() if signature.id in own else signature.examples, 1):
            if any(phrase in log.lower() for phrase in phrases):
                thief = own.get(_analyze(log, database).diagnosis.id or "")
                if thief and signature.id not in thief.explains:
                    yield (
                        f"{thief.path}: message: also takes example {number} of {signature.id};"
                        f" narrow it, or add {signature.id!r} to `explains`"
                    )
