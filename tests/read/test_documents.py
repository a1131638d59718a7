import json

import pytest
from support.reading import CRASH, numbered, read, steps, texts

from tracesift.errors import LimitError
from tracesift.model.limits import Limits


def stream(*pieces, name="stdout"):
    return {"name": name, "output_type": "stream", "text": list(pieces)}


def cell(count, *outputs):
    return {
        "cell_type": "code",
        "execution_count": count,
        "metadata": {},
        "outputs": list(outputs),
        "source": ["raise MemoryError('in source')"],
    }


def notebook(*cells, indent=1):
    return json.dumps({"cells": list(cells), "metadata": {}, "nbformat": 4}, indent=indent)


ERROR = {
    "ename": "KeyError",
    "evalue": "'label'",
    "output_type": "error",
    "traceback": ["first\nsecond", "KeyError: 'label'"],
}
PLOT = {
    "data": {"image/png": "iVBORw0KGgo=", "text/html": ["<b>no</b>"], "text/plain": ["<Figure>"]},
    "output_type": "display_data",
}
CELLS = (
    {"cell_type": "markdown", "source": ["out of memory"]},
    cell(4, stream("loading\n", "hal"), stream("f done\n"), stream("slow\n", name="stderr"), PLOT),
    cell(5),
    cell(None, ERROR),
)
EXPECTED = ["In [4]:", "loading", "half done", "slow", "<Figure>", "In [ ]:", "first", "second", "KeyError: 'label'"]


@pytest.mark.parametrize("indent", [1, None])
def test_a_notebook_gives_its_outputs_only(indent):
    reading = read(notebook(*CELLS, indent=indent))
    assert (texts(reading), reading.notes) == (EXPECTED, [])


def test_lines_are_numbered_as_in_the_file():
    document = notebook(*CELLS)
    for number, text in numbered(read(document)):
        if not text.startswith("In ["):
            assert text[:3] in document.split("\n")[number - 1]


def test_the_order_of_keys_does_not_matter():
    document = json.dumps({"nbformat": 4, "cells": [dict(reversed(each.items())) for each in CELLS]})
    assert texts(read(document)) == EXPECTED


def test_the_old_format():
    outputs = [
        {"output_type": "stream", "stream": "stdout", "text": ["old\n"]},
        {"output_type": "pyerr", "ename": "E", "evalue": "v", "traceback": []},
    ]
    document = json.dumps(
        {"metadata": {}, "worksheets": [{"cells": [{"input": ["x"], "outputs": outputs, "prompt_number": 2}]}]}
    )
    assert texts(read(document)) == ["In [2]:", "old", "E: v"]


def test_a_cut_off_notebook_gives_its_first_cells():
    document = notebook(*CELLS)
    reading = read(document[: document.index("ename")], "a.ipynb")
    assert texts(reading) == EXPECTED[:5]
    assert "a.ipynb is cut off" in reading.notes[0]


def test_a_notebook_without_outputs_says_so():
    assert "without saved outputs" in read(notebook(cell(1))).notes[0]


def test_long_outputs_are_filtered_and_keep_their_prompts():
    chatter = stream(*steps(6000).splitlines(keepends=True))
    reading = read(notebook(cell(1, chatter), cell(2, chatter, stream(CRASH), chatter)))
    assert len(reading.lines) < 1500
    assert {"In [1]:", "In [2]:", "RuntimeError: shapes do not match"} <= set(texts(reading))


def test_a_notebook_is_limited_in_size():
    with pytest.raises(LimitError, match="notebook of more than 100 bytes"):
        read(notebook(*CELLS), limits=Limits(notebook_bytes=100))


def test_torchruns_error_file_gives_its_traceback():
    document = json.dumps(
        {"message": {"message": "RuntimeError: x", "extraInfo": {"py_callstack": CRASH, "timestamp": "1"}}}
    )
    assert numbered(read(document, "error.json")) == [(1, text) for text in CRASH.splitlines()]


def test_json_lines_are_not_taken_for_a_notebook():
    assert read('{"metadata": {"step": 1}}\n{"metadata": {"step": 2}}\n').sources[0].line_count == 2
