import json

import pytest
from support.cleaning import PYTHON_TRACE, clean, texts

TRACE_LINES = PYTHON_TRACE.splitlines()
WINDOWS_TRACE = PYTHON_TRACE.replace("/srv/tuner/launch_sweep.py", r"C:\new\train.py")


def test_a_structured_record_gives_its_message_trace_and_writer():
    record = {"ts": 17.5, "level": "error", "msg": "step failed", "rank": 3, "hostname": "gpu-b"}
    lines = clean("start\n" + json.dumps(record | {"error": {"stack_trace": PYTHON_TRACE}}))[1:]
    assert [line.text for line in lines] == ["step failed", *TRACE_LINES]
    assert {(x.number, x.writer.rank, x.writer.host, x.time, x.level) for x in lines} == {
        (2, 3, "gpu-b", "17.5", "error")
    }


def test_a_message_that_repeats_the_exception_is_not_doubled():
    record = {"message": {"message": TRACE_LINES[-1], "extraInfo": {"py_callstack": PYTHON_TRACE}}}
    assert texts(json.dumps(record)) == TRACE_LINES


def test_progress_fields_stay_with_their_message():
    assert texts('{"event": "train", "step": 40, "loss": NaN, "logger": "fit"}') == ["train step=40 loss=nan"]


def test_docker_lines_without_newlines_are_not_joined():
    assert texts('{"log": "one", "stream": "stdout"}\n{"log": "two", "stream": "stdout"}') == ["one", "two"]


@pytest.mark.parametrize("text", ['{"loss": 0.4, "step": 2}', '{"message": "cut', '{"a":' * 5000, '{"message": 5}'])
def test_other_json_stays(text):
    assert texts(text) == [text]


def test_an_exceptions_repr_reads_as_the_exception():
    error = RuntimeError("Caught KeyError in DataLoader worker process 1.\nOriginal " + PYTHON_TRACE)
    assert texts(f"trial 4 ended: {error!r} after 3 s") == [
        "trial 4 ended:",
        "RuntimeError: Caught KeyError in DataLoader worker process 1.",
        "Original " + TRACE_LINES[0],
        *TRACE_LINES[1:],
        "after 3 s",
    ]


@pytest.mark.parametrize("pack", [str, repr, json.dumps, lambda text: text.replace("\n", "\\n")])
def test_windows_paths_survive(pack):
    assert texts(pack(WINDOWS_TRACE)) == WINDOWS_TRACE.splitlines()


def test_source_code_with_escapes_stays():
    code = '    out.write("Traceback (most recent call last):\\n")'
    assert texts(f"before\n{code}") == ["before", code]


def test_syslog_newlines_are_restored():
    assert texts("Mar  9 07:01:02 gpu-b fit[8]: " + PYTHON_TRACE.rstrip().replace("\n", "#012")) == TRACE_LINES


def test_a_flattened_trace_that_markdown_rendered():
    flat = " ".join(line.strip() for line in TRACE_LINES).replace("<module> ", "").replace("__", "")
    assert texts("It says " + flat) == ["It says", *TRACE_LINES]


@pytest.mark.parametrize("code", ["for shard in shards:", "score = fit()", "main()", "import tuner"])
def test_an_eaten_module_name_is_told_from_the_code_after_it(code):
    flat = f'Traceback (most recent call last): File "a.py", line 2, in {code} OSError: gone'
    assert texts(flat)[1:] == ['  File "a.py", line 2, in <module>', f"    {code}", "OSError: gone"]


def test_a_flattened_chain():
    first = [
        "Traceback (most recent call last):",
        '  File "a.py", line 2, in f',
        "    raise OSError(path)",
        "    ^^^^",
        "OSError: x",
    ]
    chain = [*first, "", "During handling of the above exception, another exception occurred:", "", *TRACE_LINES]
    assert texts(" ".join(chain)) == chain


def test_a_flattened_trace_with_rank_prefixes():
    lines = clean(" ".join(f"[rank2]: {line}" for line in TRACE_LINES))
    assert [(line.text.rstrip(), line.writer.rank) for line in lines] == [(line, 2) for line in TRACE_LINES]


def test_structlogs_frames_as_data_are_a_traceback():
    def link(kind, name):
        return {
            "exc_type": kind,
            "exc_value": "7",
            "frames": [{"filename": "fit.py", "lineno": 9, "name": name, "locals": {"n": "2"}}],
        }

    record = {"event": "failed", "level": "error", "exception": [link("OSError", "save"), link("KeyError", "step")]}
    texts = [line.text for line in clean(json.dumps(record) + "\n")]
    assert texts[:4] == [
        "failed",
        "Traceback (most recent call last):",
        '  File "fit.py", line 9, in step',
        "KeyError: 7",
    ]
    assert texts[-1] == "OSError: 7"
    assert texts[5].startswith("During handling")
    record["exception"][1]["is_cause"] = True
    assert "direct cause" in clean(json.dumps(record) + "\n")[5].text
    assert [line.text for line in clean(json.dumps(record | {"exception": [3, {}]}) + "\n")] == ["failed"]
