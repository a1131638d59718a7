"""Which of a tree's inherited variables are ranks."""

from tracesift.capture.processes import ProcessRead, rank_numbers, settle_ranks
from tracesift.model.capture_file import CapturedProcess

TASK = {"SLURM_PROCID": "1", "SLURM_NTASKS": "2"}


def ranks(*tree):
    """Each process is given as its parent and its environment; pids count from 1."""
    reads = [
        ProcessRead(CapturedProcess(pid, parent), rank_numbers(environment))
        for pid, (parent, environment) in enumerate(tree, 1)
    ]
    return [process.rank for process in settle_ranks(reads)]


def test_torchruns_ranks_outweigh_the_slurm_task_that_it_runs_in():
    children = [(1, {**TASK, "RANK": str(rank), "WORLD_SIZE": "4"}) for rank in (2, 3)]
    assert ranks((99, TASK), *children) == [None, 2, 3]


def test_a_slurm_task_is_a_rank_unless_it_is_the_only_one():
    assert ranks((99, TASK), (1, TASK)) == [1, 1]
    assert ranks((99, {"SLURM_PROCID": "0", "SLURM_NTASKS": "1"})) == [None]


def test_a_rank_that_unrelated_processes_share_is_nobodys():
    assert ranks((99, TASK), (99, TASK)) == [None, None]


def test_a_value_that_is_no_number_is_not_kept():
    assert ranks((99, {"RANK": "first"})) == [None]


def test_an_engines_workers_have_their_ranks_in_their_titles():
    titles = ["vllm serve model", "VLLM::EngineCore", "VLLM::Worker_TP0", "VLLM::Worker_TP1   "]
    reads = [ProcessRead(CapturedProcess(pid, pid - 1), rank_numbers(TASK, one)) for pid, one in enumerate(titles, 1)]
    assert [process.rank for process in settle_ranks(reads)] == [None, None, 0, 1]
