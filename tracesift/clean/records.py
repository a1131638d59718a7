"""The headers that loggers put before a message: times, levels, logger names and source positions."""

from typing import Any, NamedTuple

from tracesift.clean.rows import compiled
from tracesift.text.patterns import LazyPattern

LEVELS = {
    **dict.fromkeys(("TRACE", "DEBUG", "D", "V"), "debug"),
    **dict.fromkeys(("INFO", "NOTICE", "SUCCESS", "I"), "info"),
    **dict.fromkeys(("WARNING", "WARN", "W"), "warning"),
    **dict.fromkeys(("ERROR", "SEVERE", "E"), "error"),
    **dict.fromkeys(("CRITICAL", "FATAL", "F", "C"), "fatal"),
}
LEVEL_WORDS = tuple(word for word in LEVELS if len(word) > 1)
LEVEL = "|".join(LEVEL_WORDS)
CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d{1,9})?"
_ZONE_NAME = r"(?:UTC|GMT|[CEW]ES?T|[ECMP][SD]T|[BIJK]ST|AE[SD]T|SGT|HKT|MSK)\b"
_ZONE = rf"(?: [AP]M\b)?(?:Z| ?[+-]\d\d:?\d\d| {_ZONE_NAME})?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = rf"(?:\d{{1,4}}[-/.]\d\d?(?:[-/.]\d{{2,4}})?|\d\d?[-/ ]{_MONTH}[-/ ]\d{{2,4}}|\d{{8}}|\d{{6}})"
_NUMERIC_TIME = (
    rf"(?:(?:{_DATE}[T ,_:-])?{CLOCK}(?:-\d{{6}})?{_ZONE}"
    r"|\d{4}-\d\d-\d\d[T_ ]\d\d-\d\d-\d\d|20\d{6}[T_-]\d{6}Z?|1\d{9}\.\d{3,9})"
)
_MINUTE = r"\d{4}-\d\d-\d\d \d\d:\d\d"  # too coarse to be read as a clock
_NAMED_TIME = (
    rf"(?:[A-Z][a-z]{{2}},? )?(?:{_MONTH} [ \d]?\d(?:,? \d{{4}})?|\d\d? {_MONTH} \d{{4}}) {CLOCK}"
    rf"(?: [AP]M\b)?(?: [A-Z]{{3,4}}(?= \d{{4}})| {_ZONE_NAME})?(?: \d{{4}}\b)?"
)
_AFTER_TIME = (
    rf"(?:(?<!Z) [-|] |:? |:?\t|:?$|:?(?=\[)|, (?=(?:{LEVEL}):)|[:|](?=(?:[\w.]{{1,80}}[:|])?(?:{LEVEL})[:|]))"
)
_BRACKETED = r"\[[^\[\]]{1,80}\](?!:|<std)"
_SEPARATOR = r"(?: {1,8}[-|] | {0,8})"
# Between the time and the level. A bare word might start the message, unless a dash or a bar sets it off.
_EARLY_FIELD = (
    rf"(?:{_BRACKETED}{_SEPARATOR}|[\w.:/=-]{{1,80}}(?: \d{{1,7}})? {{1,20}}[-|] "
    r"|(?:[a-z_]\w{0,60}\.[\w.]{1,120}|root|__main__|\d{1,15}):? {1,20}|[\w.:-]{1,80}\t"
    r"|\(?(?i:rank)[ =]?\d{1,7}\)?(?:\[\w{1,30}\]){0,2}:? |\(\w{1,60}(?:\.py \d+\):|:\d+\)) )"
)
_LEVEL_FIELD = (
    rf"(?:\[ ?(?P<boxed>(?i:{LEVEL})) {{0,7}}\](?::(?= ))?|(?P<bare>{LEVEL})(?! THREAD)(?=[ \t]|$))"
    r"(?: {1,8}[-|](?: |$)|[ \t]|$|(?=\[))"
)
# After the level: only what no message starts with.
_LATE_FIELD = (
    r"(?: {0,7}\[(?:[\w./-]{1,80}(?::[\w<>]{1,60}){1,2}|[a-z_][\w.]{0,80}|(?:rank|RANK)[ =:]?\d{1,7}(?:/\d+)?)\]"
    r"(?<!\[bt\])(?:(?<!\d\]):)?(?: [-|] | |$|(?=\[))"
    r"| {0,7}(?:[\w.]{1,80}:[\w<>]{1,60}:\d+|\w{1,60}\.py:\d+) (?:--?|\|) "
    r"|(?:[a-z_]\w{0,40}(?:\.[a-z_]\w{0,40}){1,9}(?<!\.py)(?<!\.lua)(?<!error)(?<!\.timeout)"
    r"|root|__main__)(?:: | [-|] ))"
)
_GLOG_SOURCE = r"[^\s\]]{1,300}:\d+\](?: |$)"
RANK_FIELD = r"(?i)(?<![a-z])(?<!local.)(?<!node.)(?<!group.)(?<![dtpec]p.)(?<!lora.)rank[ =:_-]{0,2}(\d{1,7})\b"
# Only its place sets a bare "rank 3" apart from a message about that rank.
_RANK_TAG = (
    r"(?i)[\[(](?:node[ =:]{1,2}\d+,? |global[ _])?rank[ =:_-]{0,2}(\d{1,7})(?:/\d+|,? (?:local_rank|pid)=\d+)?[\])]"
    r"(?::| [-|](?= ))?(?: |$|(?=\[))"
    r"|(?:global_)?rank(?:=(\d{1,7})(?: [-|]|:)? (?!\w+=)| ?(\d{1,7}) \| )"
)
_SGLANG_RANK = r" TP(\d{1,4})(?: EP\d{1,4})?\]"  # without pipeline stages, this counts all of a model's workers
PID_FIELD = r"(?i)\bpid[ =:]{0,2}(\d{1,9})\b"
_TIME = rf"(?P<time>{_NUMERIC_TIME})"
_TIME_INSIDE = (
    rf"\[(?:{LEVEL})\|[\w.]{{1,80}}:\d+\] {_TIME} >>(?: |$)",  # Hugging Face's
    # [TIME: INFO: module: message], whose bracket closes after the message
    rf"\[{_TIME}: ?(?:{LEVEL})(?:: ?| )(?![^\[\]]{{0,100}}\].)(?:[\w.]{{1,80}} ?: ?)?",
    # [TIME TP0], [NeMo E TIME file:12], [TIME: W file:12], [INFO|TIME] name:12 >>
    rf"\[(?:(?:\w{{1,20}} )?(?:{LEVEL}|[DIWEFC])(?: - |[ |]))?{_TIME}"
    r"(?:(?:\. {1,5}\d{1,5})?: [DIWEF] \S{1,300}:\d+|:? [^\[\]]{1,100})?\]"
    r"(?: [\w.]{1,80}:\d+(?: >>|:)(?= ))?(?::?[ \t]|:?$|(?=[\[(]))",
    rf"[a-z][\w.-]{{0,40}} (?:{LEVEL}) \({_TIME}\) - ",  # Submitit's
    # The program's name, or a rank, comes first.
    rf"\[(?!(?i:{LEVEL})\])[\w.-]{{1,20}}(?: \d{{1,7}})?\] ?\[?(?=\d{{4}}-\d\d-\d\d ){_TIME}\]?{_AFTER_TIME}",
    rf"(?:{LEVEL})(?: {{1,5}}[-|] |:){_TIME}(?: - \d+:\d\d:\d\d)?(?: [-|] |:[\w.]{{1,120}}:\d+: |(?<=,\d{{3}}):)",
    rf"[A-Za-z][\w.-]{{0,40}} (?:[-|] )?{_TIME}{_AFTER_TIME}(?=(?:{LEVEL}) )",
    rf"[a-z][\w.-]{{0,40}} (?:{LEVEL}) {_TIME}{_AFTER_TIME}",
    rf"[(<]{_TIME}[)>]:? ",
    rf"(?:time|ts)=\"?{_TIME}\"? (?:level=[a-z]+ )?",  # logfmt
    rf"(?P<time>\d\d/\d\d \[{CLOCK})\] ",  # rich
)
_OPENING = LazyPattern(rf"[\d\[(]|[DVIWEF][\d ]|{LEVEL}|(?i:(?:global_)?rank)")
_CLOCK_SIGN = LazyPattern(r":(?<=\d:)\d\d:\d\d")


class Header(NamedTuple):
    end: int
    time: str | None = None
    level: str | None = None
    fields: dict[str, Any] | None = None


def may_open_with_header(text: str) -> bool:
    """False for most lines that have none, and quick to tell."""
    return bool(_OPENING.match(text) or (":" in text[:48] and _CLOCK_SIGN.compiled.search(text, 0, 64)))


def read_header(text: str, timed: bool) -> Header | None:
    """The first logging header of a text, or a part of one. `timed` says that a timestamp came just before."""
    first = text[0]
    if first in " \t":  # a level may be padded on its left, as OpenPCDet's is
        padded = compiled(rf" {{1,7}}({LEVEL})(?:  ?|$)").match(text)
        return padded and Header(padded.end(), None, LEVELS[padded[1]])
    if first in "DVIWEF[" and (header := _glog(text)):
        return header
    has_clock = ":" in text[:48]
    if (has_clock or text[1:7].isdigit() or text[4:5] == "-") and (header := read_timestamp(text)):
        return header
    if first.isdigit() and (elapsed := compiled(r"(\d{1,6}\.\d\d\.\d{3}\.\d{3}) ([DIWE])(?: |$)").match(text)):
        return Header(elapsed.end(), elapsed[1], LEVELS[elapsed[2]])  # llama.cpp's
    if first == "[" and (uptime := compiled(r"\[( {0,4}\d{1,9}\.\d{6})\](?:\[ *[TC]\d+\])?(?: |$)").match(text)):
        return Header(uptime.end(), uptime[1].lstrip())
    if text.startswith(LEVEL_WORDS) and (header := _level_first(text)):
        return header
    if has_clock and (header := _time_inside(text)):
        return header
    if (timed or first == "[") and (header := _level_and_names(text, timed)):
        return header
    # "[Rank 3]" opens NCCL's own messages, and stays in them.
    if first in "[(rRg" and not text.startswith("[Rank ") and (tag := compiled(_RANK_TAG).match(text)):
        return Header(tag.end(), fields={"rank": int(tag[tag.lastindex or 0])})
    return None


def stated_rank(text: str) -> int | None:
    """The rank of "[Rank 3] ...", which is part of the message."""
    tag = compiled(_RANK_TAG).match(text)
    return int(tag[tag.lastindex or 0]) if tag else None


def stated_level(text: str) -> str | None:
    """The level of "ERROR: ...". The word stays, since programs print it as part of their messages."""
    word, colon, _ = text[:10].partition(": ")
    return LEVELS.get(word) if colon and len(word) > 1 else None


def _glog(text: str) -> Header | None:
    if text[0] == "[":
        if text[1:2] not in ("I", "W", "E", "F") or text[2:3].isalpha():
            return None
        match = compiled(rf"\[([IWEF])(?:(\d{{3,4}} {CLOCK}))? (){_GLOG_SOURCE}").match(text)
    elif text[1:2].isdigit():
        clock = r"\d\d:\d\d:[\d.]{2,20}"
        match = compiled(rf"([DVIWEF])(\d{{4,8}} {clock}) +(?:(\d{{1,20}}) (?:\w{{1,40}} )?)?{_GLOG_SOURCE}").match(
            text
        )
    elif text[1:2] == " ":
        match = compiled(rf"([DIWEF]) ()(){_GLOG_SOURCE}").match(text)  # TensorFlow's, which follows a timestamp
    else:
        return None
    if match is None:
        return None
    level, time, process = match.groups()
    # Longer numbers are thread addresses.
    fields = {"pid": int(process)} if process and len(process) <= 7 else None
    return Header(match.end(), time or None, LEVELS[level], fields)


def read_timestamp(text: str) -> Header | None:
    """A time that opens the text, bare or alone in its brackets."""
    if text[0] == "[":
        if text[1:2].isdigit():
            match = compiled(rf"\[({_NUMERIC_TIME}|{_MINUTE})\](?:{_AFTER_TIME})?").match(text)
        elif text[4:5] in " ," and text[1:2].isupper():
            match = compiled(rf"\[({_NAMED_TIME})\](?:{_AFTER_TIME})?").match(text)
        else:
            return None
    elif text[0].isdigit():
        match = compiled(f"({_NUMERIC_TIME}){_AFTER_TIME}").match(text)
    elif text[3:4] in " ," and text[0].isupper():
        match = compiled(f"({_NAMED_TIME}){_AFTER_TIME}").match(text)
    else:
        return None
    return Header(match.end(), match[1]) if match else None


def _time_inside(text: str) -> Header | None:
    """A header whose time stands among other fields."""
    if not _CLOCK_SIGN.compiled.search(text, 0, 64):
        return None
    for layout in _TIME_INSIDE:
        if match := compiled(layout).match(text):
            level = compiled(rf"\b(?:{LEVEL}|[DIWEFC](?= \d))\b|(?<=level=)[a-z]+").search(match[0])
            time = match["time"].replace("[", "")
            return Header(match.end(), time, level and LEVELS.get(level[0].upper()), _writer_in(match[0]))
    return None


def _level_first(text: str) -> Header | None:
    # The logging module's default format, then vLLM's and its like.
    if match := compiled(rf"({LEVEL}):(?:[A-Za-z_][\w.-]{{0,120}}):(?!:|//|\\)").match(text):
        return Header(match.end(), None, LEVELS[match[1]])
    if match := compiled(rf"({LEVEL})(?: {{1,5}}(?=[\[(](?i:rank))| :(?: {{3,6}}|$))").match(text):  # or Flower's
        return Header(match.end(), None, LEVELS[match[1]])
    source = r"(?:\[?[\w./-]{1,120}:\d+\](?: |$))?"
    if match := compiled(rf"({LEVEL}):? {{1,5}}\[?({_NUMERIC_TIME})\]?(?: |$){source}").match(text):
        return Header(match.end(), match[2], LEVELS[match[1]])
    return None


def _level_and_names(text: str, timed: bool) -> Header | None:
    if not compiled(LEVEL).search(text[:200].upper()):
        return None
    early = _EARLY_FIELD if timed else rf"(?:{_BRACKETED} ?)"
    if named := compiled(rf"\[({LEVEL}):[a-z]\w{{0,40}}\] ").match(text):  # ms-swift's
        return Header(named.end(), None, LEVELS[named[1]])
    match = compiled(rf"{early}{{0,5}}?{_LEVEL_FIELD}").match(text)
    if match is None:
        return _level_with_colon(text) if timed else None
    end = match.end()
    # A stream that is sent through a logger, as FastChat's is, has one level for all that it prints.
    if stream := compiled(r"(?<=[-|] )(?i:std(?:out|err)) [-|](?: |$)").match(text, end):
        return Header(stream.end(), fields=_writer_in(text[:end]))
    for _ in range(4):
        field = compiled(_LATE_FIELD).match(text, end)
        if field is None:
            break
        end = field.end()
    return Header(end, None, LEVELS[(match["boxed"] or match["bare"]).upper()], _writer_in(text[:end]))


def _level_with_colon(text: str) -> Header | None:
    if match := compiled(rf"(?:[\w.]{{1,80}}[:|])?({LEVEL})[:|](?! )").match(text):
        return Header(match.end(), None, LEVELS[match[1]])
    # "ERROR: " stays, as it does without a header.
    match = compiled(rf"(?:{_EARLY_FIELD}{{1,5}}?|[a-z]\w{{1,40}} )(?=(?:{LEVEL}): )").match(text)
    return Header(match.end(), fields=_writer_in(match[0])) if match else None


def _writer_in(header: str) -> dict[str, Any] | None:
    fields: dict[str, Any] = {}
    lowered = header.lower()
    if "rank" in lowered and (rank := compiled(RANK_FIELD).search(header)):
        fields["rank"] = int(rank[1])
    if " TP" in header and " PP" not in header and (rank := compiled(_SGLANG_RANK).search(header)):
        fields["rank"] = int(rank[1])
    if "pid" in lowered and (pid := compiled(PID_FIELD).search(header)):
        fields["pid"] = int(pid[1])
    if ("Process-" in header or "Worker-" in header) and (name := compiled(r"\b[A-Z][A-Za-z]+-\d+").search(header)):
        fields["name"] = name[0]
    return fields or None
