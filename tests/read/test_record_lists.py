import json

import pytest
from support.reading import CRASH, read, texts

LINES = CRASH.splitlines()
AWS = [{"timestamp": 1930000000000 + index, "message": line} for index, line in enumerate(LINES)]
GOOGLE = [
    {"severity": "ERROR", "textPayload": line, "timestamp": f"2031-03-09T07:01:0{index}Z"}
    for index, line in enumerate(LINES)
]
DOCUMENTS = {
    "one line": json.dumps(AWS),
    "aws logs": json.dumps({"events": AWS}, indent=4),
    "gcloud, newest first": json.dumps(GOOGLE[::-1], indent=2),
    "jq": "\n".join(json.dumps(record, indent=2) for record in GOOGLE),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_list_of_records_reads_as_the_log(kind):
    assert texts(read(DOCUMENTS[kind])) == LINES


def test_a_line_is_numbered_by_where_its_record_starts():
    assert [line.number for line in read(DOCUMENTS["aws logs"]).lines] == [3, 7, 11, 15, 19]


def test_what_follows_the_records_is_still_read():
    config = json.dumps({"level": "INFO", "msg": "settings"}, indent=2)
    assert texts(read(f"{config}\n{CRASH}")) == ["settings", *LINES]
