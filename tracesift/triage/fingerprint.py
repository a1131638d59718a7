"""Names a failure so that the same one gets the same name in any run, on any machine and in any release.

People keep fingerprints in tickets and dashboards. A change to what goes into one needs a new RECIPE, and so the masks
are this module's own.
"""

import hashlib
import re
from collections.abc import Iterable

from tracesift.model.observations import SIGKILL
from tracesift.model.report import Finding
from tracesift.model.stacks import Frame
from tracesift.signatures import Database

RECIPE = 2
_DIGITS = 12
_LONGEST_PART = 300
_PARTS_READ = 2000
_INLINED = ("<listcomp>", "<dictcomp>", "<setcomp>")  # have no frame since Python 3.12
# Their messages quote names from the code, so two messages are two mistakes.
_NAME_ERRORS = ("AttributeError", "ImportError", "ModuleNotFoundError", "NameError", "TypeError", "UnboundLocalError")
_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)\1(?!\w)""")
_SUGGESTION = re.compile(r"\. Did you (?:mean|forget)\b.*")  # only newer Pythons print one
_WORD = re.compile(r"""[^\s'"`(),;=\[\]{}<>]+""")
_HEX_ID = re.compile(r"(?i)0x[0-9a-f]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-f]{0,31}\d)[0-9a-f]{6,}")
_NUMBER = re.compile(r"(?:(?<![\w#])[-+])?[\d#]+(?:\.\d+)*(?:e[-+]?\d+)?")
_NUMBER_LIST = re.compile(r"#(?:, ?#)+")


def fingerprint(finding: Finding, *, placed: bool = True) -> str:
    """`placed`: whether the exception and the frames belong to the failure; see `has_place`."""
    frames = _places(finding.user_frames) if placed else []
    # A hang's exception only tells how somebody ended it. A type's module moves between releases of its library.
    exception = (finding.exception or "").rpartition(".")[2] if placed and finding.kind != "hang" else ""
    message = masked_message(finding) if not finding.id or exception in _NAME_ERRORS else ""
    parts = (finding.id or "", exception, message, *frames)
    joined = "\0".join(part.replace("\0", "") for part in parts)
    return f"v{RECIPE}-{hashlib.sha256(joined.encode(errors='replace')).hexdigest()[:_DIGITS]}"


def masked_message(finding: Finding) -> str:
    """Its first line, without what changes from one occurrence to the next."""
    message = _SUGGESTION.sub("", finding.message.strip().partition("\n")[0][:_PARTS_READ])
    code = finding.user_frames[-1].code if finding.user_frames else None
    if code and (finding.exception or "").rpartition(".")[2] not in _NAME_ERRORS:
        # A quoted word that the failing line does not spell is data: the key in `vocabulary[word]`.
        spelled = {match[2] for match in _QUOTED.finditer(code[:_PARTS_READ])}
        message = _QUOTED.sub(lambda quoted: quoted[0] if quoted[2] in spelled else "''", message)
    return mask(message)


def has_place(finding: Finding, database: Database) -> bool:
    """False when the failure came from outside, so that its stack only shows where the job happened to be."""
    if finding.fault == "hardware" or finding.kind == "symptom":
        return False
    signature = database.get(finding.id) if finding.id else None
    if signature is None or finding.kind == "hang":
        return True
    related = filter(None, (signature, *map(database.get, signature.explains)))
    kills = any(rule.signal == SIGKILL for one in related for rule in one.exits)
    return not (signature.stops or signature.bystander or kills)


def mask(text: str) -> str:
    """Paths become `/` and numbers `#`."""
    words = " ".join(text[:_PARTS_READ].split())
    pathless = _WORD.sub(lambda word: "/" if "/" in word[0] or "\\" in word[0] else word[0], words)
    return _NUMBER_LIST.sub("#", _NUMBER.sub("#", _HEX_ID.sub("#", pathless)))[:_LONGEST_PART]


def file_name(frame: Frame) -> str:
    return frame.file.replace("\\", "/").rpartition("/")[2]


def _places(frames: Iterable[Frame]) -> list[str]:
    """Each once, so that the depth of a recursion plays no part."""
    named = ((mask(file_name(frame)), mask(frame.function)) for frame in frames if frame.function not in _INLINED)
    return [part for place in dict.fromkeys(named) for part in place]
