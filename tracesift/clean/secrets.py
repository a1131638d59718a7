"""Masks credentials."""

from collections.abc import Iterable
from re import Match

from tracesift.clean.rows import Row, compiled
from tracesift.clean.streams import Stream

MASK = "[redacted]"

_START = r"(?<![A-Za-z0-9])"
# Lower-case hints, one of which every match holds, and a pattern whose last group is the secret.
_SHAPES = (
    (("hf_", "api_org_"), _START + r"((?:hf|api_org)_[A-Za-z0-9]{30,})"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _START + r"(gh[pousr]_[\w.-]{19,}\w)"),
    (("github_pat_", "glpat-", "wandb_v1_"), _START + r"((?:github_pat_|glpat-|wandb_v1_)[\w-]{20,})"),
    (("akia", "asia"), _START + r"((?:AKIA|ASIA)[A-Z0-9]{16})(?![A-Za-z0-9])"),
    (("sk-",), r"(?<![\w-])(sk-(?:(?:proj|ant|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,}))"),
    (("xox", "aiza"), _START + r"(xox[abeprs]-[\w-]{10,}|AIza[\w-]{35})"),
    (("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)"),
    (("hooks.slack",), r"hooks\.slack\.com/services/([\w/]{20,})"),
    (("wandb", "w&b"), r"(?i:wandb|w&b)[^\n]{0,60}?(?i:login|key)[^\n]{0,30}?(?<![\w/])((?:local-)?[0-9a-f]{40})\b"),
    (("authorization",), r"""(?i)authorization\\?["']?[:=,] ?b?\\?["']?(?:bearer|basic|token) ([\w.~+/=-]{4,})"""),
    (("bearer ",), r"\b[Bb]earer ((?=[A-Za-z._~+/-]{0,60}\d)[\w.~+/=-]{12,}|[\w.~+/=-]{30,})"),
    (("://",), r"://[^\s/:@]{0,200}:([^\s/]{1,500})@(?=[\w\[])"),
    (("://",), r"://((?=[A-Za-z_-]{0,60}\d)[\w-]{20,500})@(?=\w)"),
    (
        ("signature=", "sig=", "credential=", "token=", "key="),
        r"(?i)[?&](?:x-(?:amz|goog)-(?:signature|credential|security-token)|signature|sig|(?:access_)?token|key)"
        r"=([\w%.~+/=-]{8,})",
    ),
)
_NAME_HINTS = ("token", "secret", "passw", "_pwd", "_pass", "passphrase", "key")
_NAME = (
    r"(?i:token|secret|password|passwd|passphrase|_pwd|_pass"
    r"|(?:api|access|secret|private|account|auth|license|wandb|openai|subscription)[_-]?key)"
)
_VALUE = r"""(?:(?P<quote>\\?["'])(?P<quoted>[^"'\n]{1,4000}?)(?P=quote)|["']?(?P<bare>[^\s"',;&]++))"""
_ASSIGNMENT = (
    rf"""(?P<name>{_NAME})(?P<sign>\\?["']?\]? {{0,30}}(?:=(?!=)|:(?!:)) {{0,30}}|["'], ?| +)(?:b(?=["']))?{_VALUE}"""
)
# A tokenizer's special tokens and other things that are called tokens.
_INNOCENT_TOKEN = (
    r"(?i)(?:^|[\W_])(?:[be]o[st]|pad|unk|sep|cls|mask|special|start|end|stop|next|last|first|new|per|max|min|num|image"
    r"|video|audio|class|unexpected|invalid|unknown|page|prefix|blank)[_ -]?token$"
)
_PLACEHOLDERS = frozenset({"none", "null", "nil", "true", "false", "required", "optional", "str", "missing", "unset"})
_KEY_START = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"


def redact_rows(rows: list[Row], distinct: set[str]) -> None:
    whole = "\n".join(distinct)
    if "PRIVATE KEY" in whole:
        _redact_key_blocks(rows)
        distinct = {row.text for row in rows}
    masked = redactions(distinct)
    if masked:
        for row in rows:
            row.text = masked.get(row.text, row.text)


def redact_text(text: str) -> str:
    return redactions([text]).get(text, text)


def redactions(texts: Iterable[str]) -> dict[str, str]:
    """The masked form of each text that holds a secret."""
    lowered = {text: text.lower() for text in texts}
    whole = "\n".join(lowered.values())
    masked: dict[str, str] = {}
    for hints, pattern in (*_SHAPES, (_NAME_HINTS, _ASSIGNMENT)):
        mask = _mask_value if pattern is _ASSIGNMENT else _mask_last_group
        present = [hint for hint in hints if hint in whole]
        for text in {text for hint in present for text, lower in lowered.items() if hint in lower}:
            if pattern is not _ASSIGNMENT or _may_assign(lowered[text]):
                masked[text] = compiled(pattern).sub(mask, masked.get(text, text))
    return {text: result for text, result in masked.items() if result != text}


def _may_assign(lowered: str) -> bool:
    """Spares the commonest innocent lines the long pattern."""
    for word in ("keyboard", "keyerror", "tokens", "tokeniz", "key_", " key"):
        lowered = lowered.replace(word, "")
    return any(hint in lowered for hint in _NAME_HINTS)


def _mask_last_group(match: Match[str]) -> str:
    group = match.lastindex or 0
    if match[group].startswith(("$", "{", "<", "*", MASK)):
        return match[0]
    return _masked(match, group)


def _masked(match: Match[str], group: int | str) -> str:
    return match.string[match.start() : match.start(group)] + MASK + match.string[match.end(group) : match.end()]


def _mask_value(match: Match[str]) -> str:
    group = "quoted" if match["quoted"] else "bare"
    value = match[group]
    before = match.string[max(0, match.start() - 60) : match.end("name")]
    name = compiled(r"[^\w-]").split(before)[-1]
    if group == "bare":
        value = value.rstrip(")]}.:\\")
    if not _is_secret(name, match["sign"], value, group == "quoted") or compiled(_INNOCENT_TOKEN).search(before):
        # The value may itself start an assignment: "token: password=...".
        rest: str = match.string[match.end("sign") : match.end()]
        inner = compiled(_ASSIGNMENT).sub(_mask_value, rest) if len(rest) < 200 else rest
        return match.string[match.start() : match.end("sign")] + inner
    start = match.start(group)
    return match.string[match.start() : start] + MASK + match.string[start + len(value) : match.end()]


def _is_secret(name: str, sign: str, value: str, quoted: bool) -> bool:
    if not value or value.lower() in _PLACEHOLDERS or value.startswith(("$", "{", "<", "[", "(", "*", "%(", "--")):
        return False
    is_flag = name.startswith("-")
    if "=" not in sign and ":" not in sign and not is_flag:
        # Only .netrc and its like put a bare space between the two.
        return name.lower() == "password" and sign == " " and len(value) >= 16 and _looks_random(value)
    is_password = "pass" in name.lower() or name.lower().endswith("pwd")
    if name.lower().endswith("_pass") and not name.isupper():
        return False  # forward_pass
    if not quoted and sign.endswith(" = ") and compiled(r"[A-Za-z]+(?:[._][A-Za-z_]+)+").fullmatch(value):
        return False  # a variable in a source line
    is_setting = is_flag or (name.isupper() and sign == "=")
    if quoted:
        return is_password or (
            len(value) >= 8 and " " not in value and (name.lower() != "token" or _looks_random(value))
        )
    if is_setting:
        return is_password or (len(value) >= 6 and not compiled(r"[\w.]+[(\[]").match(value))
    if compiled(r"[A-Za-z_][\w.]*[(\[]|[a-z_]+(?:\.[a-z_]\w*)+$|[\d.]+[a-z]{0,2}$").match(value) and not (
        is_password and value.isdigit()
    ):
        return False  # source code or a measurement
    if is_password:
        is_variable = (
            value.isidentifier() and compiled(r"(?i)pass|pwd?$|secret$").search(value) and not _looks_random(value)
        )
        return not is_variable and (sign == "=" or not value.isalpha() or (sign == ": " and len(value) >= 12))
    return len(value) >= 8 and _looks_random(value)


def _looks_random(value: str) -> bool:
    has_digit = any(map(str.isdigit, value))
    mixes_case = len(value) >= 20 and value not in (value.lower(), value.upper()) and "_" not in value
    return (has_digit and any(map(str.isalpha, value))) or mixes_case


def _redact_key_blocks(rows: list[Row]) -> None:
    inside: set[Stream] = set()
    for row in rows:
        text = row.text
        if "PRIVATE KEY" in text and (start := compiled(_KEY_START).search(text)):
            end = text.rfind("-----END", start.end())
            if text[start.end() :].strip():
                row.text = text[: start.end()] + MASK + (text[end:] if end >= 0 else "")
            if end < 0:
                inside.add(row.stream)
        elif row.stream in inside and text.strip():
            if "-----END" in text:
                inside.discard(row.stream)
            elif body := compiled(r"(?<!\S)[A-Za-z0-9+/=]{16,}\s*$|^\s*[A-Za-z0-9+/]{2,}=+\s*$").search(text):
                row.text = text[: body.start()] + MASK
