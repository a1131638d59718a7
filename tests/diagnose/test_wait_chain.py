"""Stacks of jobs that need a GPU, Ray or several nodes, written as py-spy and `capture` write them."""

import pytest
from support.dumps import capture, chain, process, py_spy, summary
from support.job_logs import LOST_PEER, OOM, diagnose, torchrun, traceback, watchdog

import tracesift

TOP = "<module> (fit.py:90)"
C10D = "torch/distributed/distributed_c10d.py"
BARRIER = (f"barrier ({C10D}:4640)", "fit (fit.py:58)", TOP)
ALL_REDUCE = (f"all_reduce ({C10D}:2810)", "score (fit.py:30)", "fit (fit.py:57)", TOP)
BACKWARD = ("_engine_run_backward (torch/autograd/graph.py:825)", "fit (fit.py:50)", TOP)
LOSS_ITEM = ("fit (fit.py:52)", TOP)
UPLOAD = ("upload (fit.py:20)", "fit (fit.py:56)", TOP)
LAUNCHER = ("_invoke_run (torch/distributed/elastic/agent/server/api.py:870)", "<module> (torchrun:8)")
NEXT_BATCH = (
    *("select (selectors.py:415)", "get (multiprocessing/queues.py:113)"),
    *("__next__ (torch/utils/data/dataloader.py:700)", "fit (fit.py:44)", TOP),
)
CHILD = ("run (multiprocessing/process.py:108)", "_bootstrap (multiprocessing/process.py:314)")
LOADER = ("_worker_loop (torch/utils/data/_utils/worker.py:334)", *CHILD)
IDLE = ("select (selectors.py:415)", "poll (multiprocessing/connection.py:257)", "get (multiprocessing/queues.py:113)")
IDLE += LOADER
READING = ("__getitem__ (data.py:29)", *LOADER)
HEALTHY = ("no-failure-found", None, None, None)


def ranks(*stacks, first=0, size=None, **facts):
    """A node of a torchrun job. A stack of None leaves its rank out."""
    size = size or len(stacks)
    return [process(10, *LAUNCHER)] + [
        process(
            *(11 + local, *stack),
            **{"rank": first + local, "local_rank": local, "world_size": size, "local_world_size": len(stacks)},
            **{"parent": 10, **facts},
        )
        for local, stack in enumerate(stacks)
        if stack is not None
    ]


def test_captures_of_several_nodes_are_one_job():
    first = capture(*ranks(BARRIER, BARRIER, size=4))
    second = capture(*ranks(BARRIER, UPLOAD, first=2, size=4), host="gpu02")
    report = tracesift.analyze(first, second)
    assert summary(report) == ("hung", "rank-stuck", 3, "fit.py:20")
    assert report.incidents[0].culprit[2:4] == ("gpu02", 12)
    assert chain(report)[0] == ("ranks 0-2", "wait in barrier")


def test_one_node_that_only_waits_blames_nobody_and_names_the_rest():
    report = tracesift.analyze(capture(*ranks(BARRIER, BARRIER, size=3)))
    assert summary(report)[:3] == ("hung", "waiting-in-collective", None)
    assert "none of rank 2" in report.incidents[0].culprit.reason


def test_a_rank_that_its_launcher_no_longer_has_is_gone():
    report = tracesift.analyze(capture(*ranks(BARRIER, None, BARRIER)))
    assert (summary(report)[:3], chain(report)[-1]) == (("hung", "rank-stuck", 1), ("rank 1", "is gone"))
    assert tracesift.analyze(capture(*ranks(BARRIER, None, BARRIER)[1:])).diagnosis.rank is None


def test_a_rank_that_could_not_be_read_is_a_suspect_only_if_it_is_frozen():
    def job(state):
        unread = process(13, rank=2, parent=10, state=state, problem="permission denied")
        return tracesift.analyze(capture(*ranks(BARRIER, BARRIER, size=3), unread))

    assert summary(job("stopped"))[:3] == ("hung", "rank-stuck", 2)
    assert summary(job("sleeping"))[:3] == ("hung", "waiting-in-collective", None)


def test_a_child_whose_rank_could_not_be_read_is_not_taken_for_gone():
    refused = process(12, parent=10, problem="permission denied")
    assert tracesift.analyze(capture(*ranks(BARRIER, None, BARRIER), refused)).diagnosis.rank is None


def test_a_main_thread_that_waits_for_a_busy_thread_is_not_stuck():
    dump = py_spy(11, "wait (threading.py:629)", TOP, threads=[["fit (fit.py:52)"]])
    assert diagnose(dump, dump).diagnosis.id == "process-stuck"
    busy = dump.replace('(idle): "Thread-1"', '(active): "Thread-1"')
    assert summary(diagnose(busy, busy)) == HEALTHY


def test_nccl_ranks_spin_at_a_line_of_their_own():
    spinning = [process(pid, *LOSS_ITEM, active=True, rank=pid - 11) for pid in (11, 12)]
    report = tracesift.analyze(capture(*spinning, process(13, *UPLOAD, rank=2)))
    assert summary(report) == ("hung", "rank-stuck", 2, "fit.py:20")
    assert summary(tracesift.analyze(capture(*spinning))) == HEALTHY
    once = py_spy(11, *LOSS_ITEM, state="active") + py_spy(12, *LOSS_ITEM, state="active") + py_spy(13, *UPLOAD)
    assert summary(diagnose(once)) == ("no-failure-found", "rank-stuck", None, "fit.py:20")


def test_ranks_that_woke_between_the_samples_have_come_round_to_the_same_line():
    assert summary(tracesift.analyze(capture(*ranks(BARRIER, UPLOAD, wakeups=(5, 40))))) == HEALTHY


def test_a_silent_log_makes_a_brief_look_sure():
    assert tracesift.analyze(capture(*ranks(BARRIER, UPLOAD))).diagnosis.confidence == "medium"
    report = tracesift.analyze(capture(*ranks(BARRIER, UPLOAD), silent_seconds=600))
    assert (report.diagnosis.confidence, report.progress.stall_seconds) == ("high", 600)


@pytest.mark.parametrize(
    "job",
    [
        ranks(BARRIER, UPLOAD, wakeups=(5, 40)),
        ranks(BARRIER, ALL_REDUCE, BARRIER, wakeups=(5, 40)),
        [process(11, *BARRIER, rank=0), process(12, *UPLOAD, rank=1, active=True)],
        ranks(BACKWARD, BACKWARD, active=True),
        [process(11, *UPLOAD, active=True)],
        [process(11, *NEXT_BATCH), process(12, *READING, parent=11, wakeups=(5, 40))],
    ],
)
def test_a_silent_log_does_not_outweigh_a_job_at_work(job):
    assert tracesift.analyze(capture(*job, silent_seconds=600)).diagnosis.outcome == "no-failure-found"


def test_a_second_sample_raises_the_confidence_or_rules_a_hang_out():
    first = py_spy(11, *BARRIER) + py_spy(12, *UPLOAD)
    assert diagnose(first).diagnosis.confidence == "medium"
    twice = diagnose(first, first)
    assert (twice.diagnosis.confidence, [stack.count for stack in twice.incidents[0].stacks]) == ("high", [1, 1])
    assert "capture" not in " ".join(step.text for step in twice.diagnosis.next_steps)
    assert summary(diagnose(first, py_spy(11, *BARRIER), py_spy(12, *LOSS_ITEM))) == HEALTHY
    assert summary(diagnose(first, py_spy(11, *BACKWARD), py_spy(12, *UPLOAD))) == HEALTHY


@pytest.mark.parametrize(
    "dump",
    [
        py_spy(11, *BARRIER) + py_spy(12, *BARRIER) + py_spy(13, *BACKWARD),
        py_spy(11, *BACKWARD) + py_spy(12, *BACKWARD),
        py_spy(11, *BACKWARD) + py_spy(12, *UPLOAD) + py_spy(13, *UPLOAD),
        py_spy(11, *BARRIER) + py_spy(12, *BARRIER) + py_spy(13, *UPLOAD, state="active+gil"),
        py_spy(11, f"send ({C10D}:2200)", *LOSS_ITEM) + py_spy(12, f"recv ({C10D}:2300)", *UPLOAD),
        py_spy(11, *BACKWARD) + py_spy(12, *NEXT_BATCH) + py_spy(13, *READING, state="active", parent=12),
        py_spy(11, *NEXT_BATCH) + py_spy(12, *READING, parent=11) + py_spy(13, *READING, parent=11),
        py_spy(11, *BACKWARD)
        + py_spy(12, "rebuild_storage_fd (torch/multiprocessing/reductions.py:538)", *NEXT_BATCH[1:]),
        py_spy(11, *BARRIER),
        py_spy(10, *LAUNCHER),
    ],
)
def test_one_look_at_a_job_that_may_be_healthy_is_no_alarm(dump):
    assert diagnose(dump).diagnosis.outcome == "no-failure-found"


def test_two_ranks_in_different_collectives_blame_neither():
    assert summary(diagnose(py_spy(11, *BARRIER), py_spy(12, *ALL_REDUCE)))[:3] == ("hung", "collective-mismatch", None)


def test_a_rank_with_an_extra_batch_is_the_minority_of_a_mismatch():
    report = tracesift.analyze(capture(*ranks(BARRIER, BACKWARD, BARRIER)))
    assert summary(report) == ("hung", "collective-mismatch", 1, "fit.py:50")


def test_under_ray_the_work_is_on_another_thread():
    hosting = ("main_loop (ray/_private/worker.py:920)", "<module> (ray/_private/workers/default_worker.py:297)")
    runner = "run (ray/air/_internal/util.py:104)"
    heartbeat = ("beat (monitor.py:7)",)
    actors = [
        py_spy(pid, *hosting, threads=[heartbeat, (*stack[:-1], runner)])
        for pid, stack in ((11, BARRIER), (12, UPLOAD), (13, BARRIER))
    ]
    report = diagnose(*actors, py_spy(14, *hosting))
    assert (summary(report), chain(report)[-1][0]) == (("hung", "rank-stuck", None, "fit.py:20"), "pid 12")


def test_the_children_of_mp_spawn_are_ranks_and_their_parent_is_not():
    spawned = ("_wrap (torch/multiprocessing/spawn.py:90)", *CHILD, "spawn_main (multiprocessing/spawn.py:122)")
    parent = py_spy(10, "wait (multiprocessing/connection.py:947)", "join (torch/multiprocessing/spawn.py:144)", TOP)
    children = [py_spy(pid, *stack[:-1], *spawned, parent=10) for pid, stack in ((11, BARRIER), (12, NEXT_BATCH))]
    workers = py_spy(21, *IDLE, parent=12) + py_spy(22, *READING, parent=12) + py_spy(23, *IDLE, parent=11)
    report = diagnose(parent, *children, workers)
    assert summary(report) == ("hung", "worker-stuck", None, "data.py:29")
    assert [who for who, _ in chain(report)] == ["pid 11", "pid 12", "pid 22"]


def test_a_rank_that_started_the_others_is_still_a_rank():
    report = diagnose(py_spy(11, *UPLOAD), py_spy(12, *BARRIER, parent=11))
    assert summary(report) == ("hung", "rank-stuck", None, "fit.py:20")


def test_a_script_that_only_launched_the_ranks_is_none():
    launcher = py_spy(10, "_try_wait (subprocess.py:2011)", "launch (fit.py:80)", TOP)
    assert (
        diagnose(launcher, py_spy(11, *BARRIER, parent=10), py_spy(12, *BARRIER, parent=10)).diagnosis.id
        != "rank-stuck"
    )


def test_a_monitor_and_a_manager_are_no_workers_of_the_loader():
    monitor = py_spy(13, "watch (monitor.py:9)", *CHILD, parent=11)
    manager = py_spy(
        14, "wait (threading.py:331)", "serve_forever (multiprocessing/managers.py:176)", *CHILD, parent=11
    )
    report = diagnose(py_spy(11, *NEXT_BATCH), py_spy(12, *IDLE, parent=11), monitor, manager)
    assert report.diagnosis.id == "semaphore-deadlock"


def test_idle_workers_that_keep_waking_are_being_fed():
    job = process(11, *NEXT_BATCH, wakeups=(5, 90)), process(12, *IDLE, parent=11, wakeups=(5, 90))
    assert tracesift.analyze(capture(*job)).diagnosis.outcome == "no-failure-found"
    polling = process(11, *NEXT_BATCH, wakeups=(5, 6)), process(12, *IDLE, parent=11, wakeups=(5, 6))
    assert summary(tracesift.analyze(capture(*polling)))[:2] == ("hung", "semaphore-deadlock")


def test_when_all_ranks_wait_for_their_workers_none_is_blamed():
    workers = [process(21 + rank, *READING, parent=11 + rank, rank=rank, kernel="futex_wait") for rank in (0, 1)]
    report = tracesift.analyze(capture(*ranks(NEXT_BATCH, NEXT_BATCH), *workers))
    assert summary(report) == ("hung", "worker-stuck", None, "data.py:29")


def test_a_lone_process_is_stuck_only_with_more_than_a_brief_look():
    assert tracesift.analyze(capture(process(11, *UPLOAD))).diagnosis.outcome == "no-failure-found"
    stuck = ("hung", "process-stuck", None, "fit.py:20")
    assert summary(tracesift.analyze(capture(process(11, *UPLOAD, kernel="futex_wait")))) == stuck
    assert summary(tracesift.analyze(capture(process(11, *UPLOAD), silent_seconds=600))) == stuck


def test_a_ranks_own_error_outranks_the_others_wait():
    assert diagnose(py_spy(11, *BARRIER), py_spy(12, *UPLOAD), traceback(OOM)).diagnosis.id == "cuda-out-of-memory"


def test_ctrl_c_shows_the_rank_that_stood_elsewhere_only_if_it_was_blocked():
    in_barrier = (f"/opt/env/lib/python3.11/site-packages/{C10D}", 4640, "barrier", "work.wait()")
    waiting = traceback("KeyboardInterrupt", in_barrier, rank=0)
    asleep = traceback("KeyboardInterrupt", ("fit.py", 20, "upload", "time.sleep(delay)"), rank=1)
    assert summary(diagnose(waiting, asleep)) == ("hung", "rank-stuck", 1, "fit.py:20")
    assert diagnose(waiting, traceback("KeyboardInterrupt", rank=1)).diagnosis.outcome == "interrupted"


def test_the_ranks_of_a_large_job_that_print_alike_all_count():
    timeout = "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 9000ms for recv operation to complete"
    calls = [
        (f"/opt/env/lib/python3.11/site-packages/{C10D}", 9, name, "work.wait()") for name in ("barrier", "gather")
    ]
    report = diagnose(*(traceback(timeout, calls[rank == 500], rank=rank) for rank in range(1024)))
    assert chain(report) == [("ranks 0-499, 501-1023", "wait in barrier"), ("rank 500", "waits in gather")]


def counters(rank, enqueued, completed):
    return (
        f"[rank{rank}]:[E314 09:30:01.1 ProcessGroupNCCL.cpp:1700] [PG ID 0 PG GUID 0(default_pg) Rank {rank}] Received"
        f" a dump signal due to a collective timeout from rank 0. Last enqueued NCCL work: {enqueued}, last completed"
        f" NCCL work: {completed}.\n"
    )


def test_a_rank_whose_counters_show_that_it_waits_is_not_blamed():
    timeouts = watchdog(0) + watchdog(1)
    report = diagnose(timeouts, counters(2, 70, 69), torchrun([-6, -6, -15], blamed=0))
    assert (report.diagnosis.rank, report.incidents[0].cause.details["case"]) == (None, "all-waiting")
    assert diagnose(timeouts, counters(2, 69, 69)).diagnosis.rank == 2


def test_the_dump_signal_after_a_lost_peer_is_no_timeout():
    report = diagnose(traceback(LOST_PEER, rank=0), counters(0, 70, 69), counters(1, 70, 69))
    assert (report.diagnosis.outcome, report.diagnosis.id) == ("failed", "peer-connection-lost")


def test_a_rank_whose_own_log_is_missing_is_not_blamed_for_silence():
    files = [tracesift.NamedInput(f"rank{rank}.log", f"world_size=3\n{watchdog(rank)}".encode()) for rank in (0, 1)]
    report = tracesift.analyze(*files)
    assert (report.diagnosis.rank, "rank 2" in report.incidents[0].culprit.reason) == (None, True)


def test_the_stack_of_the_failed_collective_is_a_waiting_ranks_place():
    stack = f"#0 all_reduce from /opt/env/lib/python3.11/site-packages/{C10D}:2810\n#1 fit from /srv/fit.py:61\n"
    cause = diagnose(watchdog(0), "Stack trace of the failed collective: \n", stack).incidents[0].cause
    assert (cause.id, cause.frame.line, cause.frame_of) == ("collective-timeout", 61, "a rank that waited")


def test_the_rank_that_says_its_model_differs_is_named():
    error = "RuntimeError: [1]: params[0] in this process with sizes [8] appears not to match sizes of the same param in process 0."
    assert summary(diagnose(traceback(error, rank=1)))[:3] == ("failed", "collective-mismatch", 1)
    assert diagnose(traceback(error, rank=1), traceback(error, rank=2)).diagnosis.rank is None


JOINING = ("poll (multiprocessing/popen_fork.py:27)", "join (multiprocessing/process.py:149)", TOP)
AWAITING = ("wait (threading.py:327)", "next (multiprocessing/pool.py:861)", TOP)
TASK = ("load (fit.py:18)", *CHILD)


def test_a_script_that_joins_a_sleeping_worker_is_hung_only_in_a_stall():
    job = (
        process(10, *JOINING),
        process(11, *TASK, parent=10, kernel="hrtimer_nanosleep"),
        process(12, "wait (multiprocessing/synchronize.py:268)", "meet (fit.py:11)", *CHILD, parent=10),
    )
    assert summary(tracesift.analyze(capture(*job, silent_seconds=600))) == ("hung", "worker-stuck", None, "fit.py:18")
    brief = tracesift.analyze(capture(*job))
    assert summary(brief) == HEALTHY and "run `tracesift capture" not in tracesift.render(brief, "text")


def test_a_main_process_that_wakes_is_getting_results():
    def job(wakeups):
        workers = (process(pid, *TASK, parent=10, kernel="hrtimer_nanosleep", wakeups=(5, 90)) for pid in (11, 12))
        return tracesift.analyze(capture(process(10, *AWAITING, wakeups=wakeups), *workers)).diagnosis.id

    assert (job((5, 200)), job((5, 5))) == (None, "worker-stuck")


def test_a_worker_that_flushes_its_queue_waits_for_no_workers():
    flushing = ("join (threading.py:1119)", "_finalize_join (multiprocessing/queues.py:199)")
    flushing += ("_exit_function (multiprocessing/util.py:363)", CHILD[1])
    report = tracesift.analyze(capture(process(10, *JOINING), process(11, *flushing, parent=10)))
    assert chain(report)[-1] == ("pid 11", "waits for its results to be read")


@pytest.mark.parametrize(("state", "found"), [("active+gil", None), ("idle", "worker-stuck")])
def test_an_executors_worker_that_is_in_a_task_counts_among_its_workers(state, found):
    loop = ("_process_worker (concurrent/futures/process.py:261)", *CHILD)
    waiting = py_spy(11, "wait (threading.py:327)", "result (concurrent/futures/_base.py:451)", TOP)
    idle = py_spy(12, "get (multiprocessing/queues.py:103)", *loop, parent=11)
    busy = py_spy(13, "work (fit.py:5)", *loop, parent=11, state=state)
    assert diagnose(waiting, idle, busy).diagnosis.id == found


IN_MAP = ("wait (threading.py:327)", "get (multiprocessing/pool.py:768)", "map (multiprocessing/pool.py:367)", TOP)
POOLED = ("convert (fit.py:9)", "worker (multiprocessing/pool.py:125)", *CHILD)
RUNS_A_PROGRAM = ("_try_wait (subprocess.py:2011)", "run (subprocess.py:550)", *POOLED)
READS_A_PROGRAM = ("select (selectors.py:415)", "_communicate (subprocess.py:2108)", *POOLED)


@pytest.mark.parametrize("stack", [RUNS_A_PROGRAM, READS_A_PROGRAM])
@pytest.mark.parametrize(("seconds", "outcome"), [(2.9, "no-failure-found"), (0, "hung")])
def test_a_worker_is_at_work_while_the_program_that_it_started_is(stack, seconds, outcome):
    shell = process(13, parent=12, problem="not Python", cpu_seconds=0)
    program = process(14, parent=13, problem="not Python", cpu_seconds=1)
    program[1]["cpu_seconds"] += seconds
    job = process(11, *IN_MAP), process(12, *stack, parent=11), shell, program
    assert tracesift.analyze(capture(*job)).diagnosis.outcome == outcome


def test_a_wait_for_a_program_that_py_spy_does_not_show_is_only_a_lead():
    dump = py_spy(11, *IN_MAP) + py_spy(12, *RUNS_A_PROGRAM, parent=11)
    assert diagnose(dump, dump).diagnosis.title.startswith("Only a lead")
    assert summary(diagnose(dump, py_spy(13, "encode (tool.py:4)", parent=12, state="active+gil"))) == HEALTHY


JOINS = ("_wait_for_tstate_lock (threading.py:1139)", "join (threading.py:1119)")
IN_A_LOOP = ("select (selectors.py:468)", "_run_once (asyncio/base_events.py:1898)", "run (asyncio/runners.py:190)")


def with_a_thread(waits, state):
    text = py_spy(11, *waits, "fit (fit.py:56)", TOP, threads=[("score (scoring.py:7)",)])
    return text.replace("Thread 111 (idle)", f"Thread 111 ({state})")


@pytest.mark.parametrize("waits", [JOINS, IN_A_LOOP])
def test_ranks_that_wait_for_one_whose_thread_computes_are_not_hung(waits):
    dump = with_a_thread(waits, "active+gil") + py_spy(12, *BARRIER) + py_spy(13, *BARRIER)
    assert summary(diagnose(dump, dump.replace("scoring.py:7", "scoring.py:8"))) == HEALTHY


def test_a_rank_that_is_stuck_in_a_thread_is_known_by_its_main_thread():
    dump = with_a_thread(JOINS, "idle") + py_spy(12, *BARRIER) + py_spy(13, *BARRIER)
    assert summary(diagnose(dump, dump)) == ("hung", "rank-stuck", None, "scoring.py:7")


def with_thread(seen, *frames, wakeups=(5, 5)):
    """Adds a thread to a captured process."""
    thread = process(0, *frames, "run (threading.py:982)", "_bootstrap_inner (threading.py:1045)", wakeups=wakeups)
    return [
        {**one, "threads": [*one["threads"], {**other["threads"][0], "thread_name": "Thread-1", "thread_id": 7}]}
        for one, other in zip(seen, thread, strict=True)
    ]


def advice(report):
    return " ".join(step.text for step in report.diagnosis.next_steps)


DOWNLOAD = ("readinto (socket.py:706)", "fetch (fit.py:20)", "fit (fit.py:56)", TOP)
ON_QUEUE = ("wait (threading.py:327)", "get (queue.py:171)", "fit (fit.py:44)", TOP)


@pytest.mark.parametrize(("wakeups", "outcome"), [((5, 90), "no-failure-found"), ((5, 5), "hung")])
def test_a_rank_that_receives_data_is_not_stuck(wakeups, outcome):
    loading = process(101, *DOWNLOAD, wakeups=wakeups, kernel="wait_woken", rank=0, world_size=2)
    assert summary(tracesift.analyze(capture(loading, process(102, *BARRIER, rank=1, world_size=2))))[0] == outcome


def test_a_queue_that_no_process_feeds_is_no_wait_for_workers():
    alone = tracesift.analyze(capture(process(101, *ON_QUEUE)))
    assert summary(alone) == ("hung", "process-stuck", None, "fit.py:44")
    assert "producer that died" in advice(alone) and "num_workers" not in advice(alone)
    server = with_thread(process(101, *ON_QUEUE), "serve_forever (socketserver.py:233)", wakeups=(5, 11))
    assert summary(tracesift.analyze(capture(server)))[0] == "no-failure-found"


def test_a_librarys_thread_pool_that_downloads_is_at_work():
    main = process(101, "wait (threading.py:327)", "result (concurrent/futures/_base.py:451)", "fit (fit.py:44)", TOP)
    task = ("readinto (socket.py:706)", "run (concurrent/futures/thread.py:58)")
    assert summary(tracesift.analyze(capture(with_thread(main, *task, wakeups=(5, 90))))) == HEALTHY
    assert summary(tracesift.analyze(capture(with_thread(main, *task))))[1] == "process-stuck"


def test_a_thread_that_keeps_python_from_exiting():
    report = tracesift.analyze(capture(with_thread(process(101, "_shutdown (threading.py:1590)"), *ON_QUEUE[:-1])))
    assert summary(report) == ("hung", "process-stuck", None, "fit.py:44")
    assert "daemon=True" in advice(report)


def test_a_wait_for_a_lock_file_is_a_lead_though_it_polls():
    frames = ("acquire (filelock/_api.py:344)", "fit (fit.py:44)", TOP)
    report = tracesift.analyze(capture(process(101, *frames, wakeups=(5, 65), kernel="hrtimer_nanosleep")))
    assert (report.diagnosis.id, report.diagnosis.confidence) == ("process-stuck", "low")
    assert "holds the lock file" in advice(report)


@pytest.mark.parametrize(
    ("frames", "step"),
    [
        (("cmdloop (cmd.py:126)", "interaction (pdb.py:418)", "fit (fit.py:44)", TOP), "Remove the `breakpoint()`"),
        (("acquire (filelock/_api.py:344)", "fit (fit.py:44)", TOP), "Find the process that holds the lock file"),
    ],
)
def test_a_stuck_ranks_advice_fits_its_wait(frames, step):
    report = tracesift.analyze(capture(*ranks(BARRIER, frames, BARRIER)))
    assert summary(report) == ("hung", "rank-stuck", 1, "fit.py:44")
    assert advice(report).startswith(step) and "timeout" not in advice(report)


def test_ranks_that_all_receive_get_no_advice_on_the_network():
    receive = (f"recv ({C10D}:2400)", "fit (fit.py:44)", TOP)
    assert [step.text[:19] for step in tracesift.analyze(capture(*ranks(receive, receive))).diagnosis.next_steps] == [
        "Every rank receives"
    ]


def test_a_process_that_only_polls_is_pointed_out_and_is_hung_once_its_log_is_silent():
    polling = process(11, *UPLOAD, wakeups=(5, 40), kernel="hrtimer_nanosleep")
    report = tracesift.analyze(capture(polling))
    assert (summary(report), report.diagnosis.title) == (
        HEALTHY,
        "The job sleeps and wakes at one line, and uses no CPU",
    )
    assert summary(tracesift.analyze(capture(polling, silent_seconds=600)))[:2] == ("hung", "process-stuck")


@pytest.mark.parametrize("state", [{"active": True}, {"kernel": "futex_wait_queue"}], ids=["nccl", "jax"])
def test_one_rank_in_a_collective_is_the_odd_one_if_the_rest_stand_at_one_line(state):
    rest = [process(pid, *LOSS_ITEM, rank=pid - 11, **state) for pid in (12, 13)]
    report = tracesift.analyze(capture(process(11, *BARRIER, rank=0), *rest, seconds=60))
    assert summary(report) == ("hung", "collective-mismatch", 0, "fit.py:58")
    assert (report.diagnosis.confidence, report.incidents[0].title) == (
        "medium",
        "Rank 0 ran barrier, and the other ranks did not",
    )


@pytest.mark.parametrize("frames", [("wait (threading.py:327)", *UPLOAD), ("readinto (socket.py:706)", *UPLOAD)])
def test_a_majority_that_is_plainly_blocked_holds_the_job(frames):
    assert summary(tracesift.analyze(capture(*ranks(BARRIER, frames, frames))))[:2] == ("hung", "rank-stuck")


ON_A_PIPE = ("_recv (multiprocessing/connection.py:395)", "recv (multiprocessing/connection.py:250)")


@pytest.mark.parametrize("loop", ["_async_worker (gymnasium/vector/async_vector_env.py:843)", "serve (envs.py:12)"])
@pytest.mark.parametrize(
    ("state", "found"), [({}, ("hung", "worker-stuck", None, "envs.py:26")), ({"active": True}, HEALTHY)]
)
def test_workers_that_wait_on_their_pipes_are_idle_and_the_other_one_holds_the_job(loop, state, found):
    idle = [process(pid, *ON_A_PIPE, loop, *CHILD, parent=10) for pid in (11, 13)]
    stepping = process(12, "step (envs.py:26)", loop, *CHILD, parent=10, **state)
    assert summary(tracesift.analyze(capture(process(10, *ON_A_PIPE, TOP), *idle, stepping))) == found


def test_a_captured_rank_that_started_the_others_is_the_one_before_them():
    others = [process(11 + n, *BACKWARD, parent=11, rank=n, local_rank=n, world_size=3) for n in (1, 2)]
    report = tracesift.analyze(capture(process(11, *BARRIER), *others))
    assert summary(report) == ("hung", "collective-mismatch", 0, "fit.py:58")


def test_rays_report_is_a_collective():
    report = (
        "get (ray/_private/worker.py:2996)",
        "_sync_checkpoint_dir_name_across_ranks (ray/train/v2/_internal/execution/context.py:304)",
        *("report (ray/train/v2/api/train_fn_utils.py:153)", "fit (fit.py:58)", TOP),
    )
    polling = process(11, *report, rank=0, wakeups=(5, 40))
    found = tracesift.analyze(capture(polling, *(process(11 + rank, *BACKWARD, rank=rank) for rank in (1, 2))))
    assert found.incidents[0].title == "Rank 0 ran report where the other ranks ran backward"


def test_one_look_at_workers_in_lockstep_is_no_alarm():
    idle = py_spy(11, *ON_A_PIPE, "serve (envs.py:12)", *CHILD)
    stepping = py_spy(12, "readinto (socket.py:706)", "step (envs.py:26)", "serve (envs.py:14)", *CHILD)
    assert diagnose(py_spy(10, *ON_A_PIPE, TOP), idle, stepping).diagnosis.outcome == "no-failure-found"
    assert diagnose(py_spy(10, *ON_A_PIPE, TOP), idle).diagnosis.outcome == "no-failure-found"


def test_a_process_at_a_debuggers_prompt_is_hung_however_short_the_look():
    paused = process(41, "cmdloop (cmd.py:126)", "interaction (pdb.py:433)", "fit (/srv/fit.py:31)")
    assert summary(tracesift.analyze(capture(paused))) == ("hung", "process-stuck", None, "fit.py:31")


def test_of_two_nccl_ranks_the_one_on_a_lock_holds_the_one_that_spins():
    spinning = py_spy(11, *LOSS_ITEM, state="active")
    locked = py_spy(12, "wait (threading.py:655)", *UPLOAD)
    assert summary(diagnose(spinning, locked, spinning, locked))[:2] == ("hung", "rank-stuck")
    # An idle line of the user's own may be the wait for a rank that is slow.
    idle = py_spy(12, *UPLOAD)
    assert summary(diagnose(spinning, idle, spinning, idle)) == HEALTHY


def in_turn(pid, rank, *looks):
    """A busy rank, with its stack and whether it is on a CPU in each sample."""
    facts = {"rank": rank, "world_size": 2, "wakeups": (5, 900)}
    return [
        process(pid, *stack, active=active, cpu_seconds=2.0 * number, **facts)[number]
        for number, (stack, active) in enumerate(looks)
    ]


REDUCING, GATHERING = ((f"{name} ({C10D}:2810)", "fit (fit.py:57)", TOP) for name in ("all_reduce", "all_gather"))


@pytest.mark.parametrize(
    ("looks", "outcome"),
    [
        ([(GATHERING, True), (GATHERING, True)], "hung"),
        ([(REDUCING, True), (GATHERING, True)], "no-failure-found"),
        ([(GATHERING, True), (GATHERING, False)], "no-failure-found"),
    ],
)
def test_a_busy_rank_is_held_only_if_it_spins_in_one_collective(looks, outcome):
    job = in_turn(11, 0, *looks), in_turn(12, 1, (REDUCING, True), (REDUCING, True))
    assert tracesift.analyze(capture(*job)).diagnosis.outcome == outcome


def test_an_engines_idle_worker_is_stuck_only_while_a_peer_waits_for_it():
    start = (f"{name} (vllm/v1/executor/multiproc_executor.py:990)" for name in ("worker_busy_loop", "worker_main"))
    loop = (*start, *CHILD)
    idle = ("poll (zmq/sugar/poll.py:106)", "dequeue (vllm/distributed/shm_broadcast.py:1036)", *loop)
    assert summary(tracesift.analyze(capture(*ranks(idle, idle)))) == HEALTHY
    report = tracesift.analyze(capture(*ranks((ALL_REDUCE[0], *loop), idle)))
    assert (report.diagnosis.id, report.diagnosis.rank) == ("rank-stuck", 1)
    assert "last traceback" in report.incidents[0].cause.advice[0].text
