"""Dumps reach the reading from wherever logs do, and other pickles still do not."""

import gzip
import json
import os
import pickle

import pytest
from support.reading import LITERALS, Pipe, read, tarred, texts, zipped

from tracesift.errors import InputError, LimitError
from tracesift.model.limits import Limits
from tracesift.read import read_inputs

ENTRY = {"process_group": ("0", "default_pg"), "profiling_name": "nccl:all_reduce", "collective_seq_id": 7}
RECORDER = {"version": "2.10", "pg_config": {"0": {"ranks": "[0, 1]"}}, "entries": [ENTRY]}
FRAME = {"name": "fit", "filename": "/srv/fit.py", "short_filename": "fit.py", "line": 9}
SPY = json.dumps([{"pid": 41, "thread_id": 1, "owns_gil": False, "frames": [FRAME]}], indent=2)
CAPTURE = {
    "tracesift_capture": 1,
    "host": "gpu-a",
    "samples": [{"time": 1.0, "processes": [{"pid": 41, "threads": [{"frames": [FRAME]}]}]}],
}
DUMPS = {
    "pickle": pickle.dumps(RECORDER, 2),
    "json": json.dumps(RECORDER).encode(),
    "py-spy": SPY.encode(),
    "py-spy from PowerShell": SPY.encode("utf-16"),
    "capture": json.dumps(CAPTURE).encode(),
}


@pytest.mark.parametrize("pack", [bytes, Pipe, gzip.compress, lambda data: zipped({"rank1.json": data})])
@pytest.mark.parametrize("kind", DUMPS)
def test_a_dump_is_read_as_a_dump_and_not_as_lines(kind, pack):
    reading = read(pack(DUMPS[kind]), "trace_rank_1")
    (dump,) = reading.dumps
    assert (reading.lines, reading.notes) == ([], [])
    assert dump.recording.groups[0].last == 7 if dump.recording else dump.processes[0].writer.pid == 41


def test_a_folder_gives_its_dumps_in_rank_order_beside_its_logs(tmp_path):
    for name in ("trace_10", "trace_2"):
        (tmp_path / name).write_bytes(DUMPS["pickle"])
    (tmp_path / "fit.log").write_text("step 1\n")
    reading = read_inputs([tmp_path], LITERALS)
    assert ([dump.writer.rank for dump in reading.dumps], texts(reading)) == ([2, 10], ["step 1"])


def test_a_checkpoint_that_looks_like_a_dump_is_refused():
    checkpoint = pickle.dumps({"pg_config": {}, "hook": os.getcwd}, 2)
    with pytest.raises(InputError, match=r"model\.pt is a Python pickle, such as a checkpoint"):
        read(checkpoint, "model.pt")
    reading = read(tarred({"model.pt": checkpoint, "fit.log": b"step 1\n"}), "job")
    assert (reading.dumps, texts(reading)) == ((), ["step 1"])
    assert reading.notes[0].startswith("job/model.pt was skipped: it is a Python pickle")


def test_a_cut_off_dump_is_noted():
    reading = read(DUMPS["pickle"][:-20], "trace_3")
    assert not reading.dumps[0].recording.readable
    assert reading.notes[0].startswith("trace_3 is a flight-recorder dump that is cut off")


def test_dumps_count_against_the_total():
    with pytest.raises(LimitError, match="100 bytes"):
        read(tarred({"trace_0": DUMPS["pickle"]}), limits=Limits(unpacked_bytes=100))


def test_a_dump_pasted_in_a_code_fence_is_found():
    reading = read(f"It hangs:\n```\nstep 1\n```\nand py-spy says\n```json\n{SPY}\n```\n")
    assert reading.dumps[0].processes[0].writer.pid == 41
    assert "step 1" in texts(reading)


def test_dumps_pasted_with_their_commands_are_found():
    reading = read(f"$ py-spy dump --json --pid 41\n{SPY}\n" * 2)
    assert ([dump.processes[0].writer.pid for dump in reading.dumps], reading.notes) == ([41, 41], [])
