"""Credentials that a word gives away: the value of a telling name, or a long random one near such a word."""

import string
from collections.abc import Iterator
from re import Match

from tracesift.clean.rows import compiled
from tracesift.clean.secrets.values import Span, is_path, is_placeholder, looks_random, random_tokens
from tracesift.text.phrases import PhraseFinder

HINTS = PhraseFinder(
    ("token", "secret", "pass", "pw", "key", "auth", "cred", "bearer", "login", "cookie", "_pat", "密"),
)

_LIKELY_WORD = (
    r"token(?!s|iz)|secret|pass(?!e|ing)|pw|key(?!err|boa|wor)|auth(?!or\b)|cred|bearer|login|cookie|_pat\b|密"
)
_WORD = (
    r"(?i:token|secret|pass(?:w(?:or)?d|phrase)|credential|authori[sz]ation|bearer|cookie|login"
    r"|(?:api|access|secret|private|account|auth|license|master|app|wandb|openai|subscription)key)(?![a-z]|(?<=[A-Z])[A-Z])"
    r"|(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:key|pass|pwd?|o?auth|creds?|credentials|secrets|cookies|api_?keys)(?![A-Za-z])"
    r"|(?<=[A-Z])(?:KEY|PASS|PWD)\b|_PAT\b|密[钥码]"
)
_TYPE = r": ?[A-Za-z][\w.\[\], |]{0,40}?(?= ?=)"
_CALL = r"(?:(?:[\w.]{0,30}(?:Secret\w{0,6}|Field|field)|str)\((?:default=)?)?"
_SIGN = (
    rf"""(?:_?(?i:id|value|data|str|string|\d{{1,2}}))?"""
    rf"""(?P<sign>["']?\]?(?:{_TYPE})? {{0,30}}(?:=>|:=|=(?!=)|:-|:(?!:)|：)"""
    r""" {0,30}|["'], ?(?:(?:[\w]{1,20}=[\w.]{1,20}, ?){0,3}default=|["']value["']: ?)?|["']\) or |>"""
    r"| for [^:]{1,60}: "
    rf"""| \.{{3,200}} | {{1,60}}[│|] {{1,9}}| +){_CALL}(?:[bfr](?=["']))?"""
)
_VALUE = (
    r"""(?:"(?P<double>(?:[^"\\]|\\.){0,4000}+)"|'(?P<single>(?:[^'\\]|\\.){0,4000}+)'"""
    r"""|["']?(?P<bare>[^\s"'│]{1,200}+))"""
)
# A tokenizer's special tokens, a dictionary's keys and a model's passes.
_NO_CREDENTIAL = (
    r"(?i)(?:^|[\W_])(?:(?:[be]o[st]|pad|unk|sep|cls|mask|special|start|end|stop|next|last|first|per|max|min|num|image"
    r"|video|audio|class|unexpected|page|prefix|blank)[_ -]?token"
    r"|(?:cache|for|by|primary|foreign|sort|partition|group|object|s3|public|pub|host|idempotency|store|dict|missing"
    r"|unexpected|duplicate|metric|monitor|input|output|label|text|data|image|prompt|rng|prng|dispatch|hash)[_ -]?key"
    r"|(?:num|n|forward|backward|first|second|single|multi|one|two|high|low|per|max|min|by)[_ -]?pass|oldpwd)$"
)
_STRONG = r"(?:api|access|secret|private|account|auth|license|master|app|wandb|openai|subscription)[_-]?key$"
_CODE = r"[A-Za-z_][\w.]*[(\[]|[a-z_]+(?:\.[A-Za-z_]\w*)+$"
_LONGEST_WORD = 16
_NEAR_AFTER, _NEAR_BEFORE = 60, 30  # characters between the word and the value
_TOKEN_CHARACTERS = string.ascii_letters + string.digits + "_+/~.-"


def _words(text: str) -> Iterator[Match[str]]:
    """A quick pattern says where the slow one is worth trying: not at tokens a second, tokenizers or KeyErrors."""
    done = 0
    lowered = text.replace("İ", "I").lower()  # the one letter that would grow
    for likely in filter(None, (compiled(_LIKELY_WORD).match(lowered, at) for _, at in HINTS.find(lowered))):
        start = max(done, likely.start() - _LONGEST_WORD)
        for word in compiled(_WORD).finditer(text, start, likely.end() + _LONGEST_WORD):
            if word.start() <= likely.start():
                done = word.end()
                yield word


def name_spans(text: str) -> Iterator[Span]:
    masked = searched = 0
    for word in _words(text):
        before = text[max(0, word.start() - 60) : word.end()]
        if word.end() <= masked or compiled(_NO_CREDENTIAL).search(before[-24:]):
            continue
        if (setting := compiled(_SIGN + _VALUE).match(text, word.end())) and (span := _value_span(before, setting)):
            yield span
            masked = span[1]
        reach = word.end() + _NEAR_AFTER
        if reach <= searched or word[0].lower() in ("pass", "pwd", "pw") or text.startswith(("/", ".py"), word.end()):
            continue
        # Both ends of the stretch are moved out to whole tokens.
        start = max(searched, word.start() - _NEAR_BEFORE, 0)
        start = searched + len(text[searched:start].rstrip(_TOKEN_CHARACTERS))
        tail = compiled(r"[\w+/~.-]+=*").match(text, reach)
        searched = tail.end() if tail else reach
        for first, last in random_tokens(text, start, searched):
            if not first <= word.start() < last or len(word[0]) < 5:  # "...Key..." may be part of a random value
                yield first, last


def is_secret_name(name: str) -> bool:
    words = list(compiled(_WORD).finditer(name))
    return bool(words) and not compiled(_NO_CREDENTIAL).search(name[: words[-1].end()])


def announces_a_secret(text: str) -> bool:
    """Whether the line ends where a credential's value should follow."""
    text = text.rstrip(" │")
    name = text.rstrip(" |:=>,'\"(\\[")
    return text.endswith("earer") or (name != text and is_secret_name(name[-24:]))


def _value_span(before: str, setting: Match[str]) -> Span | None:
    group = setting.lastgroup or "bare"
    value, sign = setting[group], setting["sign"]
    name = compiled(r"[^\w-]").split(before)[-1]
    lead = before.removesuffix(name)
    if group == "bare":
        value = _bare_value(value, in_query=lead.endswith(("?", "&")), in_braces=sign == ":-", in_tag=sign == ">")
    quoted = group != "bare" or setting.string[setting.start(group) - 1] in "\"'"
    if is_placeholder(value) or not _is_assignment(lead, name, sign, value, quoted):
        return None
    if _names_a_password(name):
        if not _is_password(name, sign, value, quoted) or (not quoted and _is_a_variable(name, value, setting)):
            return None
    elif not _is_key(name, sign, value, quoted):
        return None
    start = setting.start(group)
    rest = compiled(r"""[^\s"'│]+""").match(setting.string, start) if group == "bare" and len(value) > 190 else None
    return start, rest.end() if rest else start + len(value)


def _bare_value(value: str, *, in_query: bool, in_braces: bool, in_tag: bool) -> str:
    """A password may hold any sign, so one ends the value only where another setting starts."""
    next_setting = r"&(?=[\w.%\[\]-]{1,60}=)" if in_query else r"[,;&](?=[A-Za-z_][\w.-]{1,40}=|[A-Z]\w+$)"
    end = "}" if in_braces and not in_query else "</" if in_tag and not in_query else next_setting
    return str(compiled(end).split(value, maxsplit=1)[0]).rstrip(",;)]}.:\\`")


def _is_assignment(lead: str, name: str, sign: str, value: str, quoted: bool) -> bool:
    if sign == ">":
        return lead.endswith("<")
    if name.startswith("-") or "default=" in sign or "value" in sign or "..." in sign:
        return True
    if sign.startswith(("',", '",', "')", '")')):
        is_default = compiled(r"(?:env|get|setdefault|set|pop)\(\s?[\"']$").search(lead) is not None
        return quoted and (is_default or not value.isidentifier())
    if not sign.strip(" │|"):
        is_env = name.isupper() and lead.endswith(("ENV ", "setenv ", "setx "))
        return is_env or (name.lower() == "password" and len(value) >= 8 and looks_random(value, 8))
    return True


def _names_a_password(name: str) -> bool:
    return compiled(r"(?i)(?:pass(?:w(?:or)?d|phrase)?|pwd?|密码)$").search(name) is not None


def _is_password(name: str, sign: str, value: str, quoted: bool) -> bool:
    is_setting = name.startswith("-") or (name.isupper() and sign in ("=", ":-", " "))
    if not compiled(r"(?i)passw|phrase|密|(?:db|sql|pg|redis|user|admin|root|mail|smtp|proxy)_?pass").search(name):
        # The shell's working directory, a count of passes, a test that passed.
        is_other = value.startswith(("/", "~", ".")) or compiled(r"[A-Za-z]:\\|[\d.,/%]+[a-z]{0,2}$").match(value)
        if (
            is_other
            or len(value) < 4
            or not ("=" in sign or quoted or is_setting or name.lower().startswith(("db", "pw")))
        ):
            return False
        if name.lower().endswith("pass") and not is_setting and compiled(r"[A-Za-z_ ]+").fullmatch(value):
            return False
    if quoted or is_setting:
        return True
    if compiled(_CODE).match(value) or (
        sign.endswith(" = ") and compiled(r"[A-Za-z]+(?:_[A-Za-z]+)+").fullmatch(value)
    ):
        return False
    return not (value.isalpha() and sign != "=" and "..." not in sign and len(value) < 12)  # prose


def _is_a_variable(name: str, value: str, setting: Match[str]) -> bool:
    """As in `login(password=db_password)`. Outside code, a password may well be spelt like one."""
    spelt = compiled(r"(?:[A-Za-z_]*_|[a-z]+(?=[A-Z]))?(?i:pass(?:w(?:or)?d)?|pwd?|secret)").fullmatch(value)
    if spelt is None or name.startswith("-") or name.isupper():
        return False
    line = setting.string
    in_brackets = any(line.find(bracket, 0, setting.start()) >= 0 for bracket in "({")
    return value == name or in_brackets or (line.startswith("    ") and "=" in setting["sign"])


def _is_key(name: str, sign: str, value: str, quoted: bool) -> bool:
    lower = name.lower()
    is_setting = name.startswith("-") or (name.isupper() and sign in ("=", ":-", " "))
    if is_path(value) or " " in value or "://" in value or len(value) < (6 if is_setting else 8):
        return False
    if compiled(r".*\{\w+\}" if quoted else _CODE).match(value):
        return False
    if lower.endswith(("login", "authorization", "authorisation", "bearer", "auth", "cred", "creds")):
        return looks_random(value, 8) or compiled(r"[\w.@-]+:(?!\d+$)\S{6,}").fullmatch(value) is not None
    if lower.endswith("key") and not compiled(_STRONG).search(lower):
        is_constant = name.isupper() and name != "KEY"
        return looks_random(value, 8 if is_constant else 16) or (is_constant and not compiled(r"[_./]").search(value))
    if is_setting or (quoted and lower != "token"):
        return True
    is_number = compiled(r"[\d.,e+-]+[a-z/%]{0,3}$").match(value)
    return not is_number and (looks_random(value, 8) or (any(map(str.isdigit, value)) and not value.isidentifier()))
