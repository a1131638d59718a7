import random

import pytest
from support.cleaning import LUA_TRACE, PYTHON_TRACE, clean, texts
from support.rewrites import PREFIXES, prefixed

from tracesift.model.log import Writer

TRACE_LINES = PYTHON_TRACE.splitlines()


@pytest.mark.parametrize(
    ("prefix", "fields"),
    [
        ("[rank11]: ", {"rank": 11}),
        ("[default3]:[rank11]: ", {"rank": 11, "local_rank": 3}),
        ("[rank3]:[rank11]: ", {"rank": 11, "local_rank": 3}),
        ("rank11: ", {"rank": 11}),
        (" 7: ", {"task": 7, "rank": None}),
        ("[1,5][gpu-b:312]<stderr>: ", {"rank": 5, "host": "gpu-b", "pid": 312}),
        ("[1,mpirank:5,algo-2]<stderr>:", {"rank": 5, "host": "algo-2"}),
        ("gpu-b2: [rank4]: ", {"rank": 4, "host": "gpu-b2"}),
        ("(Learner pid=88, ip=192.0.2.4) ", {"name": "Learner", "pid": 88, "host": "192.0.2.4"}),
        ("(Worker_TP3_EP3 pid=88) ", {"name": "Worker_TP3_EP3", "pid": 88, "rank": 3}),
        ("(Worker_PP1_TP0 pid=88) ", {"name": "Worker_PP1_TP0", "pid": 88}),
        ("(VllmWorker rank=2 pid=88) ", {"name": "VllmWorker", "pid": 88, "rank": 2}),
        ("[pod/fit-0/main] ", {"name": "fit-0/main"}),
        ("Mar  9 07:00:01 gpu-b python3[88]: ", {"host": "gpu-b", "name": "python3", "pid": 88}),
        ("<job 12 rank=6 pid=88> ", {"rank": 6, "pid": 88}),
        ("<<site>> [rank6]: ", {"rank": 6}),
    ],
)
def test_a_prefix_tells_the_writer(prefix, fields):
    lines = clean(prefixed(prefix)(PYTHON_TRACE))
    assert [line.text for line in lines] == TRACE_LINES
    assert {name: getattr(lines[0].writer, name) for name in fields} == fields
    assert all(line.writer is lines[0].writer for line in lines)


@pytest.mark.parametrize("form", PREFIXES)
def test_one_trace_has_one_key(form):
    assert len({line.writer.key for line in clean(PREFIXES[form](PYTHON_TRACE))}) == 1


@pytest.mark.parametrize(
    "template",
    [
        "[rank@]: ",
        "@: ",
        "node@: ",
        "web-@  | ",
        "(pid=70@) ",
        "{clock} @@ shard@ #{n} >> ",
        "2031-03-09 {clock},100 [rank @] ERROR ",
        "[2031-03-09 {clock},100: WARNING/ForkPoolWorker-@] ",
        "E0309 {clock}.100000 70@ relay.py:8] ",
    ],
)
def test_two_processes_have_two_keys(template):
    one, two = (prefixed(template.replace("@@", "~").replace("@", digit))(PYTHON_TRACE).splitlines() for digit in "12")
    lines = clean("\n".join(line for pair in zip(one, two, strict=True) for line in pair))
    assert [line.text for line in lines[::2]] == [line.text for line in lines[1::2]] == TRACE_LINES
    keys = [line.writer.key for line in lines]
    assert keys[0] != keys[1]
    assert keys == keys[:2] * len(TRACE_LINES)


@pytest.mark.parametrize(
    ("header", "time", "level"),
    [
        ("W0309 07:01:02.190000 204 torch/run.py:87] ", "0309 07:01:02.190000", "warning"),
        ("[E309 07:01:02.1 ProcessGroupNCCL.cpp:61] ", "309 07:01:02.1", "error"),
        ("2031-03-09 07:01:02.5: F core/gpu.cc:59] ", "2031-03-09 07:01:02.5", "fatal"),
        ("[2031-03-09 07:01:02,5] [INFO] [launch.py:3:main] ", "2031-03-09 07:01:02,5", "info"),
        ("[2031-03-09 07:01:02,5][fit][WARNING] - ", "2031-03-09 07:01:02,5", "warning"),
        ("2031-03-09 07:01:02.5 | DEBUG    | fit.loop:run:8 - ", "2031-03-09 07:01:02.5", "debug"),
        ("03/09/2031 07:01:02 - INFO - __main__ - ", "03/09/2031 07:01:02", "info"),
        ("[2031-03-09 07:01:02 ERROR fit] ", "2031-03-09 07:01:02", "error"),
        ("[INFO|trainer.py:12] 2031-03-09 07:01:02,5 >> ", "2031-03-09 07:01:02,5", "info"),
        ("CRITICAL:fit.loop:", None, "fatal"),
        ("2031-03-09 07:01:02,120:fit:ERROR:", "2031-03-09 07:01:02,120", "error"),
        ("2031-03-09 07:01:02 PDT INFO ", "2031-03-09 07:01:02 PDT", "info"),
        ("2031-03-09 07:01:02.120\tgpu-3:1\tfit.loop:96\tINFO\t", "2031-03-09 07:01:02.120", "info"),
        ("3/9/2031 7:01:02 AM ", "3/9/2031 7:01:02 AM", None),
        ("09-Mar-31 07:01:02 - ", "09-Mar-31 07:01:02", None),
        ("Sun, 09 Mar 2031 07:01:02 INFO ", "Sun, 09 Mar 2031 07:01:02", "info"),
        ("[03/09 07:01:02 d2.utils.events]: ", "03/09 07:01:02", None),
        ("[2031-03-09 07:01:02 TP0] ", "2031-03-09 07:01:02", None),
        (" [2031-03-09 07:01:02] ", "2031-03-09 07:01:02", None),
        ("[2031-03-09 07:01:02,905 C 27 27] core_worker.cc:330: ", "2031-03-09 07:01:02,905", "fatal"),
        ("[NeMo E 2031-03-09 07:01:02 manager:39] ", "2031-03-09 07:01:02", "error"),
        ("[2031-03-09 07:01:02,120: ERROR: stages: ", "2031-03-09 07:01:02,120", "error"),
        ("[2031-03-09 07:01:02,120: INFO: stages]: ", "2031-03-09 07:01:02,120", "info"),
        ("submitit INFO (2031-03-09 07:01:02,120) - ", "2031-03-09 07:01:02,120", "info"),
        ("[2031-03-09 07:01] ", "2031-03-09 07:01", None),
        ("[INFO|2031-03-09 07:01:02] fit.launcher:143 >> ", "2031-03-09 07:01:02", "info"),
        ("INFO - 03/09/31 07:01:02 - 0:00:12 - ", "03/09/31 07:01:02", "info"),
        ("ERROR:2031-03-09 07:01:02,120:jax._src.xla_bridge:12: ", "2031-03-09 07:01:02,120", "error"),
        ("fit - 2031-03-09 07:01:02,120 - INFO - ", "2031-03-09 07:01:02,120", "info"),
        ("time=2031-03-09T07:01:02Z level=error ", "2031-03-09T07:01:02Z", "error"),
        ("[1930806062.123] ", "1930806062.123", None),
        ("12.03.022.963 E ", "12.03.022.963", "error"),
        ("[ 8812.004210] ", "8812.004210", None),
        ("[Sun Mar  9 07:01:02 2031] ", "Sun Mar  9 07:01:02 2031", None),
    ],
)
def test_a_logging_header_gives_time_and_level(header, time, level):
    (line,) = clean(header + "shard 4 is empty")
    assert (line.text, line.time, line.level, line.writer.key) == ("shard 4 is empty", time, level, "")


@pytest.mark.parametrize("before", ["", "2031-03-09T07:01:02.1234567Z ", "[rank0]: "])
@pytest.mark.parametrize(
    "message",
    [
        "slurmstepd: error: Detected 1 oom_kill event",
        "srun: error: gpu-b2: task 3: Killed",
        "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.",
        "RuntimeError: INFO is missing",
        "luajit: not enough memory",
        "lua5.1: fit.lua:3: boom",
        "gpu-b2:410:466 [0] NCCL WARN Cuda failure",
        "gpu-b2:410:466 [0] NCCL INFO Launch mode Parallel",
        "[Rank 3] Watchdog caught collective operation timeout",
        "FATAL THREAD PANIC: (write) not enough memory",
        "ERROR: Unexpected bus error encountered in worker.",
        '1 : "x"',
        "0: cat",
        "Started at Thu Nov 30 13:23:37 2031",
        "rank 3 waits for rank 4",
        "rank=8 alpha=16",
        "[local_rank 1] ready",
        "[0]:",
    ],
)
def test_messages_are_not_prefixes(before, message):
    assert texts(before + message) == [message]


@pytest.mark.parametrize("before", ["", "2031-03-09 07:01:02 ", "2031-03-09 07:01:02 - INFO - ", "INFO:fit:"])
@pytest.mark.parametrize("tag", ["[rank 1] ", "[RANK 1]: ", "[rank: 1] ", "(RANK 1) ", "rank=1 ", "rank 1 | "])
def test_a_loggers_tag_gives_the_rank(before, tag):
    (line,) = clean(f"{before}{tag}shard 4 is empty")
    assert (line.text, line.writer.rank) == ("shard 4 is empty", 1)


@pytest.mark.parametrize(("place", "rank"), [("TP3", 3), ("DP1 TP3 EP3", 3), ("PP1 TP0", None), ("TP0 PP1", None)])
def test_sglangs_header_gives_the_rank_unless_there_are_pipeline_stages(place, rank):
    (line,) = clean(f"[2031-03-09 07:01:02 {place}] shard 4 is empty")
    assert (line.text, line.writer.rank) == ("shard 4 is empty", rank)


def test_a_rank_within_a_message_yields_to_any_other():
    message = "[Rank 3] Watchdog caught collective operation timeout"
    assert [line.writer.rank for line in clean(f"{message}\n[rank11]: {message}\n{message}")] == [3, 11, 3]
    assert clean(message, writer=Writer("rank5", rank=5))[0].writer.rank == 5


def test_a_rank_on_a_records_first_line_is_not_in_the_key():
    lines = clean("2031-03-09 07:01:02,100 [rank 2] ERROR " + PYTHON_TRACE)
    assert lines[0].writer.rank == 2
    assert len({line.writer.key for line in lines}) == 1


def test_a_workers_untagged_lines_share_its_rank_and_key():
    tagged, untagged = clean("[default1]:[rank9]:[E309 07:01:02.1 a.cpp:6] failed\n[default1]:frame #0: f()")
    assert tagged.writer == untagged.writer
    assert untagged.writer.rank == 9


def test_a_slurm_task_does_not_take_one_workers_rank():
    assert [line.writer.rank for line in clean("0: [rank3]: OSError: gone\n0: launcher exits")] == [3, None]


def test_prefixes_override_the_paths_writer_field_by_field():
    plain, tagged = clean("hello\n(pid=5) hello", writer=Writer("file", rank=2, host="gpu-b"))
    assert plain.writer == Writer("file", rank=2, host="gpu-b")
    assert tagged.writer._replace(key="") == Writer(rank=2, host="gpu-b", pid=5)


def test_ray_repeats_are_counted():
    (line,) = clean("(Learner pid=88) OSError: gone\x1b[32m [repeated 7x across cluster]\x1b[0m")
    assert (line.text, line.repeats) == ("OSError: gone", 7)


def test_cri_fragments_join_within_their_pipe():
    stamp = "2031-03-09T07:01:02.1Z"
    lines = clean(f"{stamp} stderr P [rank\n{stamp} stdout F step 4\n{stamp} stderr F 2]: OSError: gone")
    assert [(line.number, line.text, line.writer.rank) for line in lines] == [
        (1, "OSError: gone", 2),
        (2, "step 4", None),
    ]


@pytest.mark.parametrize("prefix", ["", "<<site>> "])
def test_an_exception_groups_gutter_stays(prefix):
    group = [
        "  + Exception Group Traceback (most recent call last):",
        '  |   File "a.py", line 1, in f',
        "  | ExceptionGroup: two",
    ]
    group += ["  +-+---------------- 1 ----------------", *(f"    | {line}" for line in TRACE_LINES)]
    assert texts("\n".join(prefix + line for line in group)) == group


def test_an_unknown_prefix_before_lua_frames_without_tabs():
    trace = LUA_TRACE.replace("\t", "    ")
    assert texts(PREFIXES["unknown-with-counter"](trace)) == trace.splitlines()


def test_a_long_log_is_read_like_a_short_one():
    log = "".join(prefixed(f"{rank // 8}: <<site>> [rank{rank}]: ")(PYTHON_TRACE) for rank in range(500))
    lines = clean(log)
    assert [line.text for line in lines] == TRACE_LINES * 500
    assert [line.writer.rank for line in lines[:: len(TRACE_LINES)]] == list(range(500))


def torn(generator):
    """Several processes' traces, shuffled in the pieces in which an unbuffered Python writes them."""
    pieces = []
    for line in TRACE_LINES:
        if line.startswith("    "):
            pieces += ["    ", line.strip(), "\n"]
        else:
            pieces += ["KeyError", ": ", "'sentiment'", "\n"] if line.startswith("Key") else [line + "\n"]
    writers = [pieces[::-1] for _ in range(generator.randint(2, 12))]
    switch = generator.choice([0.1, 0.4, 0.8, 1])
    written, current = [], writers[0]
    while writers := [writer for writer in writers if writer]:
        if not current or generator.random() < switch:
            current = generator.choice(writers)
        written.append(current.pop())
    return "".join(written)


def test_torn_writes_come_through_unchanged():
    for seed in range(200):
        log = torn(random.Random(seed))
        assert texts(log) == log.removesuffix("\n").split("\n"), seed


@pytest.mark.parametrize("tag", ["[1,{}]<stderr>:", "[1,{}]<stderr>: ", "[{}] "])
@pytest.mark.parametrize("stamp", ["", "2031-03-09T07:01:02.1Z "])
def test_lines_that_mpirun_tore_are_joined_for_each_rank(tag, stamp):
    one, two = tag.format(1), tag.format(2)
    log = (
        f'{one}  File "fit.py", line {two}  File "mpi4py/run.py", line 7, in main\n{one}4{one}1, in step\n{two}Killed\n'
    )
    assert [(line.writer.rank, line.text) for line in clean(prefixed(stamp)(log))] == [
        (2, '  File "mpi4py/run.py", line 7, in main'),
        (1, '  File "fit.py", line 41, in step'),
        (2, "Killed"),
    ]


def test_a_number_in_brackets_is_a_rank_only_in_an_mpi_job_and_stays_in_a_message():
    log = prefixed("[2] ")(PYTHON_TRACE + "ValueError: size [2] is not [3] \n")
    assert {line.writer.rank for line in clean(log)} == {None}
    lines = clean(f"[mpiexec@gpu01] started\n{log}[2] loss[1] = 0.3\n")[-2:]
    assert [(line.writer.rank, line.text.rstrip()) for line in lines] == [
        (2, "ValueError: size [2] is not [3]"),
        (2, "loss[1] = 0.3"),
    ]


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("2031-03-09 07:11:02,120   INFO  lost the plan", "info"),
        ("2031-03-09 07:11:02,120  ERROR  lost the plan", "error"),
        ("2031-03-09T07:11:02.120456Z  WARN lost the plan", "warning"),
        ("[WARNING:swift] lost the plan", "warning"),
        ("[2031-03-09 07:11:02,120  |  __main__  |  ERROR]:\tlost the plan", "error"),
        ("2031-03-09 07:11:02, INFO: lost the plan", "info"),
        ("[gpu-b] 2031-03-09 07:11:02,120 (trainer:732) INFO: lost the plan", "info"),
    ],
)
def test_a_level_is_read_however_it_is_padded(line, level):
    (read,) = clean(line + "\n")
    assert (read.level, read.text.removeprefix("INFO: ")) == (level, "lost the plan")
