import json

import pytest
from support.job_logs import LOST_PEER, OOM, diagnose, steps, torchrun, traceback, watchdog

import tracesift


def culprit(*pieces):
    return diagnose(*pieces).incidents[0].culprit


def test_the_rank_with_its_own_error_is_named_against_the_launcher():
    report = diagnose(traceback(LOST_PEER, rank=0), traceback(OOM, rank=2), torchrun([1, -15, -15], blamed=0))
    found = report.incidents[0].culprit
    assert (found.rank, found.host, found.pid) == (2, "gpu01", 502)
    assert "torchrun blames rank 0" in found.dissent
    assert report.incidents[0].ranks == {0: "victim", 1: "silent", 2: "culprit"}


def test_ranks_that_fail_alike_are_not_blamed():
    found = culprit(traceback(OOM, rank=0), traceback(OOM, rank=1), torchrun([1, 1], blamed=0))
    assert (found.rank, found.reason) == (None, "ranks 0, 1 failed alike")


def test_an_error_without_a_prefix_takes_the_only_rank_that_exited():
    assert culprit(traceback(OOM), torchrun([-15, 1], blamed=1)).rank == 1
    assert culprit(traceback(OOM), traceback(OOM), torchrun([-15, 1], blamed=1)).rank is None
    assert culprit(traceback(OOM), torchrun([1, 1], blamed=1)).rank is None


def test_a_local_rank_becomes_the_global_one():
    found = culprit(torchrun([-15, -9], blamed=1, first_rank=8, host="gpu02"))
    assert (found.rank, found.host) == (9, "gpu02")


def test_the_silent_rank_is_blamed_only_if_the_log_covers_all():
    waiting = watchdog(0) + watchdog(1) + watchdog(3)
    assert culprit(waiting, torchrun([-6, -15, -15, -15], blamed=0)).rank == 2
    assert culprit("world_size=4\n", waiting).rank == 2
    unsure = culprit(waiting)
    assert unsure.rank is None
    assert "fetch the output of rank 2" in unsure.reason


def test_one_node_of_a_larger_job_has_no_silent_rank():
    assert (
        culprit("world_size=16\n", watchdog(0), watchdog(1), watchdog(3), torchrun([-6, -15, -15, -15], blamed=0)).rank
        is None
    )


def test_all_ranks_in_one_collective_leave_no_culprit():
    report = diagnose(watchdog(0), watchdog(1), torchrun([-6, -6], blamed=0))
    assert (report.diagnosis.outcome, report.diagnosis.rank) == ("hung", None)
    assert report.incidents[0].cause.details["case"] == "all-waiting"
    assert report.progress.stall_seconds == 600.01


def test_another_operation_at_the_same_number_is_a_mismatch():
    diagnosis = diagnose(watchdog(0), watchdog(1, operation="BROADCAST"), watchdog(2)).diagnosis
    assert (diagnosis.id, diagnosis.rank) == ("collective-mismatch", 1)
    pair = diagnose(watchdog(0), watchdog(1, operation="BROADCAST")).diagnosis
    assert (pair.id, pair.rank) == ("collective-mismatch", None)


def test_the_one_rank_at_another_number_is_named():
    assert culprit(watchdog(0), watchdog(1), watchdog(2, number=69)).rank == 2
    assert culprit(watchdog(0), watchdog(1, number=69)).rank is None


def test_counters_of_different_groups_are_not_compared():
    other_group = watchdog(2, operation="BROADCAST").replace("[Rank 2]", "[Rank 0]")
    diagnosis = diagnose(watchdog(0), watchdog(1), other_group).diagnosis
    assert (diagnosis.id, diagnosis.rank) == ("collective-timeout", None)


def test_a_rank_that_never_issued_the_collective_is_named():
    behind = "[rank2]:[E314 09:30:01.1 ProcessGroupNCCL.cpp:1700] [PG ID 0 PG GUID 0(default_pg) Rank 2] Received a dump signal due to a collective timeout from rank 0. Last enqueued NCCL work: 69, last completed NCCL work: 69.\n"
    assert culprit(watchdog(0), watchdog(1), behind).rank == 2


def test_a_monitored_barrier_names_the_rank():
    error = "RuntimeError: [Rank 0]: Ranks 3 failed to pass monitoredBarrier in 30000 ms"
    assert culprit(traceback(error, rank=0)).rank == 3


def test_a_rank_that_only_lost_its_peer_is_not_blamed():
    assert culprit(traceback(LOST_PEER, rank=1)).rank is None


def test_a_single_process_has_no_culprit():
    assert culprit(traceback(OOM)) is None


def test_an_outright_mismatch_is_a_failure_and_blames_no_reporter():
    error = "RuntimeError: DDP expects same model across all ranks, but Rank 1 has 2 params, while rank 0 has inconsistent 1 params."
    diagnosis = diagnose(traceback(error, rank=1)).diagnosis
    assert (diagnosis.outcome, diagnosis.id, diagnosis.rank) == ("failed", "collective-mismatch", None)


def test_a_network_error_blames_no_reporter_and_yields_to_a_ranks_own_error():
    network = "[rank0]: gpu01:7:9 [0] net_ib.cc:1700 NCCL WARN NET/IB: Got completion from peer 192.0.2.4<4100> with status=12 opcode=0\n"
    assert diagnose(network).diagnosis[2:6:3] == ("nccl-network-error", None)
    assert diagnose(network, traceback(OOM, rank=1)).diagnosis[2:6:3] == ("cuda-out-of-memory", 1)


def test_torchruns_copy_of_a_traceback_is_not_a_second_process(tmp_path):
    folder = tmp_path / "attempt_0" / "1"
    folder.mkdir(parents=True)
    (folder / "stderr.log").write_text(traceback(OOM, rank=1))
    record = {"message": {"message": OOM, "extraInfo": {"py_callstack": traceback(OOM, caught=True), "timestamp": "1"}}}
    (folder / "error.json").write_text(json.dumps(record))
    incident = tracesift.analyze(tmp_path).incidents[0]
    assert (incident.cause.count, sorted(stack.fate for stack in incident.stacks)) == (1, ["final", "relay"])


def test_a_rank_that_aborts_without_a_word_is_the_lost_peer():
    diagnosis = diagnose(traceback(LOST_PEER, rank=0), torchrun([-15, -6], 1)).diagnosis
    assert (diagnosis.id, diagnosis.rank) == ("process-aborted", 1)


def test_the_size_of_the_job_from_its_greetings():
    greetings = (f"starting as rank {rank} of 3\n" for rank in range(3))
    assert diagnose(*greetings, traceback(LOST_PEER, rank=2), traceback(LOST_PEER, rank=0)).diagnosis.rank == 1


def test_the_task_that_slurm_killed_for_memory():
    ending = (
        "slurmstepd: error: Detected 1 oom_kill event in StepId=81.0. Some of the step tasks have been OOM Killed.\n"
        "srun: error: gpu01: task 1: Out Of Memory\nsrun: error: gpu01: tasks 0,2: Exited with exit code 1\n"
    )
    diagnosis = diagnose(traceback(LOST_PEER, rank=0), ending).diagnosis
    assert (diagnosis.id, diagnosis.rank) == ("host-out-of-memory", 1)


def test_the_rank_that_horovod_misses():
    stall = (
        "WARNING: One or more tensors were submitted to be reduced, gathered or broadcasted by subset of ranks and are"
        " waiting for remainder of ranks for more than 60 seconds.\nStalled ops:\nallreduce.bias [missing ranks: 2]\n"
    )
    assert diagnose(stall).diagnosis.rank == 2


def test_a_rank_that_finished_early_is_the_lost_peer():
    summary = torchrun([1, 1], 0).replace("1 (local_rank: 1)", "2 (local_rank: 2)")
    assert diagnose(traceback(LOST_PEER, rank=0), traceback(LOST_PEER, rank=2), summary).diagnosis.rank == 1


def test_files_of_different_jobs_get_a_note():
    log = traceback(OOM, rank=0) + torchrun([1], 0)
    files = [
        tracesift.NamedInput(name, log.replace("500", pid).encode()) for name, pid in (("a.log", "61"), ("b.log", "72"))
    ]
    assert "different jobs" in tracesift.analyze(*files).notes[0]


@pytest.mark.parametrize(
    ("greeting", "reason"),
    [
        ("world_size=3\n", "all 3 ranks were waiting in the same collective"),
        ("", "ranks 0-2 were all waiting in the same collective; if the job has more ranks, fetch their output"),
    ],
)
def test_the_ranks_that_waited_are_called_all_only_if_the_log_gives_the_jobs_size(greeting, reason):
    assert diagnose(greeting, *map(watchdog, range(3))).incidents[0].culprit.reason == reason


@pytest.mark.parametrize(("own", "last"), [(range(1, 9), "step 8"), ([5], "step 9")])
def test_the_last_step_is_the_culprits_unless_it_seldom_logs_one(own, last):
    logged = [(step, rank) for step in range(1, 10) for rank in range(3) if rank < 2 or step in own]
    report = diagnose(*(f"[rank{rank}]: step {step} loss 0.5\n" for step, rank in logged), watchdog(0), watchdog(1))
    assert (report.diagnosis.rank, report.progress.last_step) == (2, last)


def test_unlabelled_processes_whose_chains_start_with_one_cause_failed_alike():
    chain = (
        traceback("LocalEntryNotFoundError: outgoing traffic has been disabled.", caught=True)
        + "\nThe above exception was the direct cause of the following exception:\n\n"
        + traceback("OSError: no weights")
    )
    report = diagnose(chain, chain, torchrun([-15, 1], 1))
    assert (report.diagnosis.id, report.diagnosis.rank) == ("offline-cache-miss", None)


def killed_by_intel_mpi(*ranks):
    return "".join(
        f"=   RANK {rank} PID {500 + rank} RUNNING AT gpu01\n=   KILLED BY SIGNAL: 9 (Killed)\n" for rank in ranks
    )


@pytest.mark.parametrize(
    ("listed", "blamed"), [((0, 1, 3), 2), ((1, 2), 0), ((0, 1, 2), None), ((1,), None), ((4, 5), None)]
)
def test_intel_mpi_blames_by_leaving_one_rank_out(listed, blamed):
    diagnosis = diagnose(killed_by_intel_mpi(*listed)).diagnosis
    assert (diagnosis.outcome, diagnosis.confidence) == ("failed", "medium")
    assert diagnosis.rank == blamed


def test_an_error_leads_over_the_kills_that_intel_mpi_lists():
    assert diagnose("Error: the plan names no shard\n", killed_by_intel_mpi(0, 1)).diagnosis.id is None


def test_each_attempt_has_its_own_list_from_intel_mpi():
    crash = killed_by_intel_mpi(0, 1).replace("9 (Killed)", "11 (Segmentation fault)", 1).replace("PID 5", "PID 4")
    report = diagnose(steps(1, 12), crash, steps(1, 12), killed_by_intel_mpi(0, 1))
    assert [one.cause.id for one in report.incidents] == ["segmentation-fault", "process-killed"]


JAX_ENDS = "F0309 07:11:02.120000 530 client.h:80] Terminating process because the JAX distributed service detected fatal errors. "
TASK = "/job:jax_worker/replica:0/task:"


def unhealthy(*tasks):
    listed = "".join(f"{TASK}{task}\n" for task in tasks)
    return (
        f"{JAX_ENDS}The following tasks are unhealthy (stopped sending heartbeats):\n{listed}The tasks have crashed.\n"
    )


def shutdown(reached, size, first, *late):
    return (
        f"{JAX_ENDS}Shutdown barrier has failed.\nBarrier result: 'DEADLINE_EXCEEDED: Barrier timed out. Id: Shutdown::81.\n"
        f"# of tasks that reached the barrier: {reached}/{size}.\n"
        f"The first task at the barrier: {TASK}{first}. Some timed out task names:\n"
        + "".join(f"{TASK}{task}\n" for task in late)
    )


@pytest.mark.parametrize(
    ("log", "rank"),
    [
        (unhealthy(5), 5),
        (unhealthy(5, 6), None),
        (unhealthy(5) + unhealthy(6), None),
        (unhealthy(5, 6) + unhealthy(7), None),
        (unhealthy(5) + unhealthy(6, 7), 5),
        (shutdown(1, 4, 2, 0, 1, 3), 2),
        (shutdown(3, 4, 2, 0), 0),
        (shutdown(2, 4, 2, 0, 1), None),
        (shutdown(1, 2, 1, 0), None),
        (traceback(OOM) + shutdown(1, 4, 2, 0, 1, 3), 2),
        (traceback(OOM) * 3 + shutdown(3, 4, 2, 0), None),
    ],
)
def test_jaxs_coordinator_names_the_culprit_only_if_it_singles_one_out(log, rank):
    assert diagnose(log).diagnosis.rank == rank


@pytest.mark.parametrize(
    ("counts", "heard", "culprit"),
    [([4, 2, 4], 3, 1), ([2, 4, 4, 4], 4, 0), ([4, 2], 2, None), ([4, 4, 2, 2], 4, None), ([4, 4, 2, 2], 2, None)],
)
def test_ddp_blames_the_one_rank_whose_model_differs(counts, heard, culprit):
    def error(rank):
        other = next(at for at, count in enumerate(counts) if count != counts[rank])
        said = f"Rank {rank} has {counts[rank]} params, while rank {other} has inconsistent {counts[other]} params."
        return traceback(f"RuntimeError: DDP expects same model across all ranks, but {said}", rank=rank)

    diagnosis = diagnose(*map(error, range(heard))).diagnosis
    assert (diagnosis.id, diagnosis.rank) == ("collective-mismatch", culprit)


def test_a_model_server_is_told_nothing_of_launchers_or_of_training():
    start = "INFO 03-14 09:00:00 [api_server.py:10] vLLM API server version 0.10.2\n"
    loading = "".join(f"[rank{number % 2}]: gpu_memory_utilization is 0.9\n" for number in range(30))
    incident = diagnose(start, loading, traceback("KeyError: 'plume'")).incidents[0]
    assert incident.culprit.reason == "the message names no rank"
    assert "training" not in " ".join(incident.cause.remarks)


def labelled(label, text):
    return "".join(f"{label}{line}" for line in text.splitlines(keepends=True))


def test_a_worker_on_two_axes_is_named_by_its_process():
    first, second = "(Worker_PP0_TP1 pid=102) ", "(Worker_PP1_TP0 pid=103) "
    loading = f"{first}Loading the model\n{second}Loading the model\n"
    found = culprit(loading, labelled(second, traceback(OOM)))
    assert (found.rank, found.pid) == (None, 103)
    assert "Worker_PP1_TP0" in found.reason
    assert culprit(loading, labelled(second, traceback(OOM)), labelled(first, traceback(OOM))) is None


def test_the_file_names_that_grep_prints_give_the_rank():
    found = culprit(f"logs/rank0.log:{LOST_PEER}\nlogs/rank1.log:{OOM}\nlogs/rank2.log:{LOST_PEER}\n")
    assert found.rank == 1
