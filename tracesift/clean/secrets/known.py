"""Credentials that their own form or their place in an address or a command gives away."""

import string
from collections.abc import Iterator
from typing import NamedTuple

from tracesift.clean.rows import compiled
from tracesift.clean.secrets.values import Span, is_placeholder, looks_random, random_tokens
from tracesift.text.phrases import PhraseFinder


class _Pattern(NamedTuple):
    hints: tuple[str, ...]  # in lower case; every match holds one
    pattern: str  # the last group that takes part is the secret
    must_look_random: bool = False


_START = r"(?<![A-Za-z0-9])"
_GAP = r"""(?:["']?,? +["']?|["'],["'])"""  # between arguments, in a shell or in a list
_ARGUMENT = r"""((?<=")[^"]{1,500}(?=")|(?<=')[^']{1,500}(?=')|[^\s"']{1,500})"""
_STRING = r"""[bfr]?(?:"([^"]{1,500})"|'([^']{1,500})')"""

_PATTERNS = (
    _Pattern(("hf_", "api_org_"), _START + r"((?:hf|api_org)_[A-Za-z0-9]{30,})"),
    _Pattern(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _START + r"(gh[pousr]_[\w.-]{19,}\w)"),
    _Pattern(
        ("github_pat_", "glpat-", "glrt-", "wandb_v1_", "nvapi-", "pypi-", "dckr_pat_", "ya29.", "gocspx-"),
        _START + r"((?:github_pat_|glpat-|glrt-|wandb_v1_|nvapi-|pypi-Ag|dckr_pat_|ya29\.|GOCSPX-)[\w.-]{19,}[\w-])",
    ),
    _Pattern(("akia", "asia", "ltai"), _START + r"((?:AKIA|ASIA)[A-Z0-9]{16}|LTAI\w{12,20})(?![A-Za-z0-9])"),
    _Pattern(
        ("sk-", "sk_", "rk_live"),
        r"(?<![\w-])(sk-(?:(?:proj|ant|svcacct|admin|or|lf)-[\w-]{20,}|[A-Za-z0-9]{20,})"
        r"|[sr]k_(?:live_|test_)?[A-Za-z0-9]{20,})",
    ),
    _Pattern(("xox", "xapp-", "aiza"), _START + r"((?:xox[abeprs]|xapp)-[\w-]{10,}|AIza[\w-]{35})"),
    _Pattern(
        ("dapi", "lsv2_", "dop_v1_", "shpat_"), _START + r"((?:dapi|lsv2_\w\w_|dop_v1_|shpat_)[0-9a-f]{32}[\w-]*)"
    ),
    _Pattern(("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*|eyJ[\w+/-]{60,}=*)"),
    _Pattern(
        ("authorization",),
        r"""(?i)authorization["']?\]? ?[:=,] ?b?["']?(?:bearer|basic|token|api-?key|key) +([\w.~+/=-]{4,})""",
    ),
    _Pattern(("bearer ",), r"\b[Bb]earer +((?=[A-Za-z._~+/-]{0,60}\d)[\w.~+/=-]{12,}|[\w.~+/=-]{30,})"),
    # Addresses. `requests` prints the host and the path apart, so the path alone must do.
    _Pattern(
        ("://",), r"://[^\s/:@\[]{0,200}(?:@[\w.-]{1,100})?:(?!\d{1,5}[/?,])([^\s\"']{1,500})@(?!sha256:)(?=[\w\[])"
    ),
    _Pattern(("://",), r"://((?=[A-Za-z_-]{0,60}\d)[\w-]{20,500})(?::x-oauth-basic|:)?@(?=\w)"),
    _Pattern(
        ("signature=", "sig=", "credential=", "token=", "key=", "code=", "sign=", "appid="),
        r"(?i)[?&](?:x-(?:amz|goog)-(?:signature|credential|security-token)|signature|sign?|(?:access_)?token|key|appid"
        r"|code(?==[^&]{20}))=([\w%.~+/=-]{8,})",
    ),
    _Pattern(
        ("/services/t", "hooks.slack"),
        r"(?:hooks\.slack\.com/(?:services|triggers|workflows)/|/services/(?=T[A-Z0-9]{3,}/B))([\w/]{20,})",
    ),
    _Pattern(("/bot", ":aa"), r"(?:/bot(?=\d{5})|(?<![\w:])(?=\d{8,12}:AA))(\d{5,12}(?::|%3A)[\w-]{20,})"),
    _Pattern(
        ("hook", "/with/key/", "hc-ping.com/"),
        r"(?:/(?:web)?hooks?(?:b2)?/|/with/key/|hc-ping\.com/)([\w@/-]{16,500}+)(?!\.\w)",
        must_look_random=True,
    ),
    _Pattern(("/sct",), r"/(SCT\d+T\w{20,})\.send"),
    # Commands.
    _Pattern(
        ("curl", "wget"),
        rf"""\b(?:curl|wget)\b.{{0,500}}?[\s"'](?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user)(?:{_GAP}|=)?"""
        r"""(?:(?<=["'])[^\s:"']{0,200}:([^"']{1,500})|[^\s:"']{0,200}:([^\s"']{1,500}))""",
    ),
    _Pattern(
        ("login", "twine", "sshpass"),
        rf"""(?:\b(?:login|twine)["',\s][^;|&]{{0,300}}?|\bsshpass["', ]{{0,3}})"""
        rf"""(?<=[\s"'])-p(?:{_GAP}|=)?{_ARGUMENT}""",
    ),
    _Pattern(("lftp",), r"""\blftp\b.{0,200}? -u ["']?[^\s,]{1,200},([^\s"']{1,500})"""),
    _Pattern(("mc alias",), r"\bmc alias set \S+ \S+ \S+ (\S{1,500})"),
    _Pattern(("mysql",), rf"""\bmysql\w*["',\s].{{0,300}}?(?<=[\s"'])-p["']?{_ARGUMENT}"""),
    _Pattern(("redis-cli",), rf"""\bredis-cli["',\s].{{0,300}}?(?<=[\s"'])-a{_GAP}{_ARGUMENT}"""),
    _Pattern(
        ("-stdin", "--with-token"), rf"""\becho (?:-n )?["']?{_ARGUMENT}["']? ?\|.{{0,300}}(?:-stdin|--with-token)"""
    ),
    _Pattern(("configure",), rf"\bconfigure{_GAP}set{_GAP}[\w.]{{0,60}}(?:key|key_id|token){_GAP}{_ARGUMENT}"),
    _Pattern(("machine ",), r"\bmachine \S{1,200} +login \S{1,200} +password (\S{1,500})"),
    _Pattern(
        ("auth", "login(", "cred"),
        r"""(?i)(?:auth(?:entication)?|creds|credentials?|\.login)["']? ?[:=]? ?[(\[]\s?"""
        rf"""(?:[bfr]?"[^"]{{0,200}}"|[bfr]?'[^']{{0,200}}'|[\w.]{{1,60}}), ?{_STRING}\s?[)\]]""",
    ),
)
# Most vendors' keys, also those of next year, are base 62 after a short prefix. Without one, a key is still the first
# argument of a client, or the value of a variable in the environment.
_PREFIXED = (
    r"(?<![\w/\\.-])(?:(?:[a-z][a-z0-9]{0,9}(?:[_-][A-Za-z0-9]{1,10}){0,2}[_-]|hv[sb]\.|SG\.[\w-]{22}\.)"
    r"""|(?<=\(["'])|(?<=[A-Z]=)|(?<=[A-Z]=["']))(?P<run>[A-Za-z0-9]{28,})[\w-]*+(?![/(<])"""
)
_AS_RUNS = bytes.maketrans((string.ascii_letters + string.digits + "-.='\"").encode(), b"a" * 62 + b"_" * 5)
_PREFIXED_RUN = b"_" + b"a" * 28

HINTS = PhraseFinder(hint for known in _PATTERNS for hint in known.hints)
_BY_HINT = {hint: [known for known in _PATTERNS if hint in known.hints] for hint in HINTS.phrases}


def known_spans(text: str) -> Iterator[Span]:
    hints = set(HINTS.within(text.encode("ascii", "replace").decode()))
    if "@" not in text:
        hints.discard("://")
    for _, pattern, must_look_random in {known for hint in hints for known in _BY_HINT[hint]}:
        for match in compiled(pattern).finditer(text):
            group = match.lastindex or 0
            if not is_placeholder(match[group]) and (not must_look_random or looks_random(match[group])):
                yield match.span(group)


def long_run_ends(data: bytes) -> Iterator[int]:
    """Every key that `prefixed_spans` finds has one of these offsets in it, and this is far quicker."""
    runs = data.translate(_AS_RUNS)
    end = 0
    while (start := runs.find(_PREFIXED_RUN, end)) >= 0:
        yield (end := start + len(_PREFIXED_RUN))


def prefixed_spans(text: str) -> Iterator[Span]:
    """Searches only the words that have a long run: a line may hold a whole prompt."""
    end = 0
    for inside in long_run_ends(text.encode("ascii", "replace")):
        if inside <= end:
            continue
        start, end = text.rfind(" ", end, inside) + 1, text.find(" ", inside)
        end = len(text) if end < 0 else end
        for match in compiled(_PREFIXED).finditer(text, start, end):
            run = match["run"]
            if not (run.islower() or run.isupper()) and any(random_tokens(text, *match.span())):
                yield match.span()
