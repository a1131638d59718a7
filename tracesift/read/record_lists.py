"""Log records that were saved as one JSON document, as `gcloud logging read`, `aws logs` and `jq` print them."""

import re
from collections.abc import Iterator
from typing import Any

_LIST = r'\s*(?:\{\s*"(?:events|entries|logs|records)"\s*:\s*)?\[\s*(?=\{)|\s*(?=\{\s*\n)'
_MESSAGE = rb'"(?i:log|message|msg|textPayload)"\s*:\s*"'
_STAMP = rb'"(?i:@?timestamp|time|ts|level|levelname|severity|stream)"\s*:'


def is_record_list(head: bytes) -> bool:
    start = head[:4096]
    return bool(re.match(_LIST.encode(), start) and re.search(_MESSAGE, start) and re.search(_STAMP, start))


def record_lines(document: str) -> list[tuple[int, str]]:
    """Each record on one line, oldest first, with its place in the document. What follows the list stays as it is."""
    import json

    opening = re.match(_LIST, document)
    records = list(_records(document, opening.end() if opening else 0))
    number, end = 1, 0
    lines = []
    for start, stop, record in records:
        number += document.count("\n", end, start)
        lines.append((number, json.dumps(record, ensure_ascii=False)))
        number += document.count("\n", start, stop)
        end = stop
    if records and str(records[0][2].get("timestamp", "")) > str(records[-1][2].get("timestamp", "~")):
        lines.reverse()  # gcloud prints the newest first
    rest = enumerate(document[end:].split("\n"), number)
    return lines + [(place, text) for place, text in rest if text.strip(" \t\r,]}")]


def _records(document: str, start: int) -> Iterator[tuple[int, int, dict[str, Any]]]:
    import json

    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"[\s,]*")
    while document.startswith("{", start):
        try:
            record, end = decoder.raw_decode(document, start)
        except (ValueError, RecursionError):
            return
        yield start, end, record
        start = between.end() if (between := gap.match(document, end)) else end
