"""Writes the first draft of a signature from a log."""

import builtins
import json
import re
from pathlib import Path

from tracesift.api import run_pipeline
from tracesift.errors import SignatureError
from tracesift.model.report import Finding
from tracesift.model.signature import FORMAT, SHORTEST_PHRASE
from tracesift.read import Input, NamedInput
from tracesift.signatures.database import Database, load_database, with_signature
from tracesift.signatures.folders import SHAPES_FILE

TO_DO = "TODO"

_LONGEST_PHRASE = 60
_LONGEST_EXAMPLE_LINE = 1000
# What differs from one run to the next: quoted values, brackets, paths, figures and masked secrets.
_VARIABLE = re.compile(r"""(?<!\w)(['"]).*?\1|\[[^\]]*\]|<[^>]*>|\{[^}]*\}|\S*[/\\\d]\S*|(?<==)\S+|[.!?] |[^ -~]""")
_TRACEBACK = 'Traceback (most recent call last):\n  File "{frame.file}", line {line}, in {frame.function}\n{error}'
_DRAFT = """\
format = {format}
id = "{id}"
title = "{todo}: the headline, in under 70 characters"
explanation = "{todo}: one to three sentences on what went wrong."
fault = "unknown"  # code, data, configuration, environment or hardware
retry = "maybe"  # yes or no, if you know whether a plain retry helps
{explains}
[[message]]
{clause}

[[advice]]
kind = "fix"
text = "{todo}: the likeliest cure, with commands in backticks."

[[example]]
log = {example}

[[near_miss]]
log = "{todo}: a line that looks like the example and is not this failure"
"""


def write_draft(signature_id: str, log: Input, folder: Path) -> Path:
    """Writes `folder/ID.toml`, which matches the log's root error. Secrets are masked, and no file is replaced."""
    path = folder / f"{signature_id}.toml"
    if not re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", signature_id) or path.name == SHAPES_FILE:
        raise SignatureError(f"{signature_id!r} cannot be an id; use lower-case words joined by '-', as in stale-mount")
    database = load_database()
    if taken := database.get(signature_id):
        raise SignatureError(f"{signature_id!r} is taken; choose another id, or copy {taken.path} to replace it")
    report = run_pipeline([log], database=database)
    cause = None if report.diagnosis.incident is None else report.incidents[report.diagnosis.incident].cause
    if cause is None:
        raise SignatureError("the log shows no error to write a signature for")
    text = _draft(signature_id, cause, database)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise SignatureError(f"{error.filename}: {error.strerror}") from None
    return path


def _draft(signature_id: str, cause: Finding, database: Database) -> str:
    clause, example = _clause_and_example(cause)
    explains = [cause.id] if cause.id else []
    table = {"format": FORMAT, "id": signature_id, "title": "", "explanation": "", "explains": explains}
    rule = {key: value if key == "frame" else [value] for key, value in clause.items()}
    drafted = with_signature(database, {**table, "message": [rule]})
    found = run_pipeline([NamedInput("example", example.encode(errors="replace"))], database=drafted).diagnosis.id
    if found != signature_id or any(len(value) < SHORTEST_PHRASE for value in clause.values()):
        raise SignatureError(f"the log's failure ({cause.title}) has no message of its own for a signature to match")
    is_plain = example.replace("\n", "").isprintable() and "'''" not in example
    return _DRAFT.format(
        format=FORMAT,
        id=signature_id,
        todo=TO_DO,
        explains=f'explains = ["{cause.id}"]  # it matches this log too, and yields to yours\n' if cause.id else "",
        clause="\n".join(f"{key} = {_quoted(value)}" for key, value in clause.items()),
        example=f"'''\n{example}\n'''" if is_plain else _quoted(example),
    )


def _clause_and_example(cause: Finding) -> tuple[dict[str, str], str]:
    exception = (cause.exception or "").rpartition(".")[2]
    clause = {"exception": exception} if re.fullmatch(rf"\w{{{SHORTEST_PHRASE},}}", exception) else {}
    message = cause.message.removeprefix(f"{cause.exception}: ")
    if not (message or cause.exception) and cause.evidence:
        message = cause.evidence[0].text
    message = "".join(filter(str.isprintable, " ".join(message.split())))[:_LONGEST_EXAMPLE_LINE]
    example = message
    if cause.exception and cause.exception not in message:
        example = f"{cause.exception}: {message}".removesuffix(": ")
    if cause.exception and cause.frame:
        frame = cause.frame._replace(file=re.split(r"[/\\]", cause.frame.file)[-1])
        example = _TRACEBACK.format(frame=frame, line=frame.line or 1, error=example)
    if message or not clause:
        # A KeyError says nothing but its key.
        own_words = message.rpartition(f"{exception}: ")[2] if clause else message
        clause["text"] = _fixed_words(own_words) or example.rpartition("\n")[2][-_LONGEST_PHRASE:]
    elif cause.frame and exception in vars(builtins):
        # A bare AssertionError is known only by where it was raised.
        clause["frame"] = re.escape(f"{frame.file}:{frame.function}:")
    return clause, example


def _fixed_words(message: str) -> str:
    """The first stretch of three or more words that every such message has, or else the longest."""
    stretches = [part.strip(" :;,.=()-") for part in _VARIABLE.sub("\n", message).split("\n")]
    best = next((part for part in stretches if len(part.split()) >= 3), max(stretches, key=len))
    if len(best) > _LONGEST_PHRASE:
        best = best[: _LONGEST_PHRASE + 1].rsplit(" ", 1)[0]
    return best if len(best) >= SHORTEST_PHRASE else ""


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
