"""Tells the data that lies beside a job's logs from the logs. A prompt or a result may quote any error."""

import re

_PACKED = r"(?:\.(?:gz|bz2|xz|zst))*$"
_RECORDS = (".json", ".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv")
_DOCUMENTS = (".md", ".rst", ".tex", ".html", ".htm", ".svg", ".xml")

_LOG_NAME = r"(?<![a-z])(?:logs?|err|errors?|out|output|stdout|stderr|console|crash|traceback|dmesg)(?![a-z])"
_DATA_NAME = (
    r"(?<![a-z])(?:samples|generations|completions|predictions|prompts|responses|rollouts|transcripts|hypotheses"
    r"|references|corpus|vocab|merges|requirements)(?![a-z])[^/]*$|(?:^|/)(?:data|datasets?)/[^/]+$"
)

_LEVELS = frozenset({"level", "levelname", "loglevel", "log.level", "severity", "priority", "stream", "logger"})
_TIMES = frozenset({"time", "timestamp", "@timestamp", "asctime", "ts", "date", "datetime", "created"})
_MESSAGES = frozenset({"log", "message", "@message", "msg", "event", "textpayload", "py_callstack"})
_TEXTS = frozenset({"text", "body", "line", "content"})  # a message in a log, and a sample in a data set
_ERRORS = frozenset({"exc_info", "exc_text", "exception", "stack_trace", "stacktrace", "traceback", "exitcode"})
_SAMPLE_FIELD = (
    r"(?<![a-z])(?:prompt|completion|response|reward|messages|conversations?|question|answer|instruction|chosen"
    r"|rejected|choices|role|label|prediction|generation|solution|passed|trajectory|observation|patch|task_id)s?$"
)


def data_kind(path: str, head: bytes) -> str | None:
    """What a file is that came along in a folder or an archive, if it is text but no log.

    `path` starts below the folder that the user named, and `head` is UTF-8.
    """
    if path.endswith((".log", ".out", ".err")):
        return None
    path = re.sub(_PACKED, "", path[-512:].replace("\\", "/").lower(), count=1)
    named_log = re.search(_LOG_NAME, path.rpartition("/")[2]) is not None
    named_data = not named_log and re.search(_DATA_NAME, path) is not None
    if path.endswith(".txt"):
        return "data" if named_data else None
    if path.endswith(_DOCUMENTS):
        return None if named_log else "a document"
    text = head.decode(errors="replace").lower()
    if path.endswith(_TABLES):
        records = [set(re.split(r'"?\s*[,;\t]\s*"?', text.partition("\n")[0].strip('"\r ')))]
    elif path.endswith(_RECORDS) and text.strip() and not re.search(r'(?m)^(?:[^\s{}\[\]",]|\[\w)', text):
        pieces = text.splitlines() if text.startswith('{"') else [text]
        records = [set(re.findall(r'"([\w.@/-]{1,60})"\s*:', piece)) for piece in pieces]
    else:
        return None
    is_log = any(map(_has_level, records)) or (
        not named_data and any(_is_log_record(fields, named_log, "\\n" in text) for fields in records)
    )
    return None if is_log else "data"


def _has_level(fields: set[str]) -> bool:
    return bool(fields & _LEVELS and (fields & _MESSAGES or (fields & _TIMES and fields & (_TEXTS | _ERRORS))))


def _is_log_record(fields: set[str], named_log: bool, has_long_text: bool) -> bool:
    if any(re.search(_SAMPLE_FIELD, field) for field in fields):
        return False
    if named_log or fields & (_MESSAGES | _ERRORS) or (fields & _TIMES and fields & (_TEXTS | {"error"})):
        return True
    is_step = any(re.search(r"(?:step|epoch|iter|iteration)$", field) for field in fields)
    return is_step and any("loss" in field for field in fields) and not has_long_text  # metrics show a NaN
