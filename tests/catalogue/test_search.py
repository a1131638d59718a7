import subprocess
import sys

import pytest

from tracesift.catalogue.index import WordIndex
from tracesift.catalogue.search import rank, recognise
from tracesift.signatures import load_database


@pytest.fixture(scope="module")
def search():
    database = load_database()
    index = WordIndex(database)
    return lambda query: rank(query, recognise(query, database), database, index)


def ids(results):
    return [hit.signature.id for hit in results.hits]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("CUDA out of memory", "cuda-out-of-memory"),
        ("MEMORY cuda out", "cuda-out-of-memory"),
        ("cuda-out-of-mem", "cuda-out-of-memory"),
        ("cdua out of memroy", "cuda-out-of-memory"),
        ("how do I fix gpu out of memory", "cuda-out-of-memory"),
        ("Aborted (core dumped)", "process-aborted"),
        ("exit code 137", "process-killed"),
        ("exit status 139", "segmentation-fault"),
        ("segfault", "segmentation-fault"),
        ("Xid 79", "gpu-fell-off-bus"),
        ("xid 148", "nvlink-error"),
        ("NCCL tiemout", "collective-timeout"),
        ("CUDA error: ilegal memory access", "cuda-illegal-memory-access"),
        ("data loader worker killed", "dataloader-worker-killed"),
        ("nan loss", "non-finite-loss"),
        ("leaked semaphore", "resource-tracker-noise"),
    ],
)
def test_the_right_signature_is_first(search, query, first):
    assert ids(search(query))[0] == first


def test_every_one_line_example_finds_its_own_signature_first(search):
    examples = [(one.id, log.strip()) for one in load_database() for log in one.examples if "\n" not in log.strip()]
    assert len(examples) > 300
    assert [(wanted, log) for wanted, log in examples if ids(search(log))[:1] != [wanted]] == []


def test_every_id_and_title_finds_its_own_signature_first(search):
    queries = [(one.id, query) for one in load_database() for query in (one.id, one.title)]
    assert [(wanted, query) for wanted, query in queries if ids(search(query))[:1] != [wanted]] == []


@pytest.mark.parametrize("query", ["zzzzqq", "the", "banana bread recipe", "\x00\x01\x02", "(((", "\ud800"])
def test_an_unrelated_query_finds_nothing(search, query):
    assert ids(search(query)) == []


def test_a_secret_in_a_recognised_line_is_masked(search):
    token = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3o"
    results = search(f"RuntimeError: CUDA out of memory. Tried to allocate 1 GiB {token}")
    assert results.hits[0].part == "recognised" and token not in str(results)


def command(*words):
    arguments = [sys.executable, "-m", "tracesift", "signatures", *map(str, words)]
    return subprocess.run(arguments, capture_output=True, encoding="utf-8")


def test_the_command_gives_the_same_hits_and_shows_what_matched(search):
    output = command("search", "segmantation", "falt").stdout
    assert [line.partition(":")[0] for line in output.splitlines()[1:] if line[:1].isalpha()] == ids(
        search("segmantation falt")
    )
    assert "segmantation as segmentation" in output and "«" in output


def test_the_command_takes_a_negative_code_and_exits_1_without_a_hit():
    assert command("search", "exitcode", "-9").stdout.startswith("process-killed")
    done = command("search", "zzzzqq")
    assert (done.returncode, done.stdout) == (1, "") and "Nothing matches" in done.stderr


def test_a_drafted_signature_is_found(tmp_path):
    (tmp_path / "job.log").write_text("RuntimeError: the frobnicator lost its lease on shard 12\n")
    folder = tmp_path / "own"
    assert "TODO" in command("new", "lease-lost", "--from", tmp_path / "job.log", "--signatures", folder).stdout
    assert command("search", "frobnicator", "--signatures", folder).stdout.startswith("lease-lost")
