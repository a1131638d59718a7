"""The readers of flight-recorder dumps, py-spy's JSON and captures, on damaged and hostile files."""

import contextlib
import json
import pickle
import random

import pytest
from support.dumps import capture, done, entry, process, recorder
from support.job_logs import ROOT

import tracesift
from tracesift.read.dumps import dump_kind, read_dump

RECORDED = ROOT / "tests" / "recordings" / "hangs"
DUMP = recorder([*done(1, 3), entry(4, state="scheduled")], {"0": [0, 1]})
START = pickle.dumps({"version": "2.10", "pg_config": {}}, 2)[:-1]  # a dict that more can be put in
ODD_VALUES = (None, -1, 0, 2**63, 10**30, 1.5, True, "", "x" * 3000, "[9]", "\x1b[2J", [], [[]], [None], {}, {"": {}})


def read(data, name="trace_0"):
    return read_dump(name, dump_kind(data[:16384]), [data], str)


def with_entries(opcodes):
    return START + b"X\x07\x00\x00\x00entries" + opcodes + b"s."


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_pickle_and_its_json_say_the_same(protocol):
    recording = read(pickle.dumps(DUMP, protocol)).recording
    assert recording == read(json.dumps(DUMP).encode()).recording
    assert [(call.number, call.state) for call in recording.groups[0].calls][-2:] == [(3, "finished"), (4, "pending")]


@pytest.mark.parametrize(
    ("name", "rank"),
    [
        ("nccl_trace_rank_12", 12),
        ("gpu07_trace_3", 3),
        ("rank_5/trace.json", 5),
        ("rank2_step900.pkl", 2),
        ("trace", None),
    ],
)
def test_the_rank_is_in_the_name(name, rank):
    assert read(pickle.dumps(DUMP, 2), name).writer.rank == rank


@pytest.mark.parametrize("protocol", [2, 4])
def test_nothing_in_a_pickle_is_run(tmp_path, protocol):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(tracesift.InputError, match="checkpoint"):
        read(pickle.dumps({**DUMP, "extra": Touch()}, protocol))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "opcodes",
    [
        b"]" * 200_000 + b"a" * 199_999,  # lists within lists
        b"})" + b"\x85" * 200_000 + b"Ns",  # a deep tuple as a key
        b"]q\x50h\x50a",  # a list that holds itself
        b"]q\x50" + b"](h\x50h\x50eq\x50" * 60 + b"a" * 60,  # doubles at each level
        b"]r\xff\xff\xff\x7f" + b"Na" * 9,  # a huge memo index
        b"\x8b\xff\xff\xff\x7f",  # a huge integer
    ],
    ids=range(6),
)
def test_a_small_pickle_that_stands_for_a_huge_value_is_refused(opcodes):
    with pytest.raises(tracesift.InputError):
        read(with_entries(opcodes))


def test_a_capture_from_a_later_release_says_so():
    with pytest.raises(tracesift.InputError, match="newer tracesift"):
        read(b'{"tracesift_capture": 2, "nodes": []}')


def test_a_capture_may_gain_keys():
    data = capture(process(11, "fit (fit.py:9)", gpu=3), cluster="north").data
    assert [one.writer.pid for one in read(data).processes] == [11, 11]


def test_locals_in_py_spys_json_are_dropped():
    threads = json.loads((RECORDED / "mismatch-json" / "rank0.json").read_text())
    threads[-1]["frames"][0]["locals"] = [{"name": "password", "repr": "hunter2"}]
    assert "hunter2" not in tracesift.render(tracesift.analyze(json.dumps(threads).encode()), "html")


def analyze_beside_others(data):
    others = [RECORDED / "mismatch-recorder" / f"trace_{rank}" for rank in (0, 1)]
    with contextlib.suppress(tracesift.InputError):
        return tracesift.render(tracesift.analyze(*others, tracesift.NamedInput("trace_2", data)), verbose=True)
    return ""


def test_damaged_bytes_give_a_report_or_an_input_error():
    chance, whole = random.Random(1), (RECORDED / "mismatch-recorder" / "trace_2").read_bytes()
    for _ in range(150):
        data = bytearray(whole[: chance.choice((None, None, chance.randrange(len(whole))))])
        for _ in range(chance.randrange(3) if data else 0):
            data[chance.randrange(len(data))] = chance.randrange(256)
        assert "\x1b" not in analyze_beside_others(bytes(data))


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize(
    "name", ["frozen-recorder-json/trace_0.json", "mismatch-json/rank2.json", "frozen-capture.json"]
)
def test_a_wrong_value_anywhere_gives_a_report_or_an_input_error(name):
    chance, document = random.Random(name), json.loads((RECORDED / name).read_text())
    by_key = {key if isinstance(key, str) else 0: (holder, key) for holder, key in slots(document)}
    for holder, key in by_key.values():
        for value in chance.sample(ODD_VALUES, 3):
            right, holder[key] = holder[key], value
            assert "\x1b" not in analyze_beside_others(json.dumps(document).encode())
            holder[key] = right
