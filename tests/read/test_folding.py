import random

import pytest
from support.reading import CRASH, LITERALS, STACK_LITERALS, read, steps

from tracesift.model.limits import Limits
from tracesift.read import NamedInput, kept, read_inputs

RANKS = 1500


def timeout(rank, *, tag="[rank{}]:", second=30):
    rng = random.Random(rank)
    head = f"{tag.format(rank)}[E314 09:41:{second}.{rng.randrange(10**6):06} group.cpp:61] [Rank {rank}]"
    return [
        f"{head} Watchdog caught a timeout: Work(SeqNum=4711, OpType=ALLGATHER) ran for {rng.randrange(1000, 9999)} ms",
        f"{head} last enqueued: 4712, dump asked for by rank 2000",
        f"frame #0: watch() + 0x2a1 (0x7f{rng.getrandbits(40):010x} in libtorch.so)",
    ]


def joined(outputs):
    return "".join(f"{line}\n" for output in outputs for line in output)


def writers(reading, phrase="Watchdog"):
    return [one.writer for line in reading.lines if phrase in line.text for one in (line, *line.copies)]


def test_ranks_that_print_the_same_are_read_once():
    reading = read(steps(300) + joined(map(timeout, range(RANKS))) + "the end\n")
    assert len(reading.lines) < 400
    assert sorted(writer.rank for writer in writers(reading)) == list(range(RANKS))
    assert {writer.key for writer in writers(reading)} == {f"rank{rank}" for rank in range(RANKS)}
    assert [line.position for line in reading.lines] == list(range(len(reading.lines)))
    assert not any(line.after_gap for line in reading.lines if line.number > 300)
    first, second, third = (line for line in reading.lines if line.copies)
    assert first.copies is second.copies is third.copies
    assert all(copy.number == 301 + 3 * copy.writer.rank for copy in first.copies)


def test_a_silent_rank_stays_silent():
    reading = read(joined(timeout(rank) for rank in range(RANKS) if rank != 1234))
    assert set(range(RANKS)) - {writer.rank for writer in writers(reading)} == {1234}


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("SeqNum=4711", "SeqNum=4710"),
        ("ALLGATHER", "BROADCAST"),
        ("enqueued: 4712", "enqueued: 4711"),
        ("by rank 2000", "by rank 2001"),
        ("09:41:", "09:31:"),
        ("watch()", "wbtch()"),
        ("libtorch.so)", "libtorch.so)\n[rank1234]: Killed"),
    ],
)
def test_a_rank_that_differs_keeps_all_its_lines(usual, odd):
    outputs = [timeout(rank) for rank in range(RANKS)]
    outputs[1234] = [line.replace(usual, odd) for line in outputs[1234]]
    assert {3703, 3704, 3705} <= {line.number for line in read(joined(outputs)).lines}


def test_the_rank_that_failed_first_is_no_mere_copy():
    reading = read(joined(timeout(rank, second=12 if rank == 1234 else 30) for rank in range(RANKS)))
    assert 1234 in {line.writer.rank for line in reading.lines}


@pytest.mark.parametrize("batch_bytes", [24 << 20, 300 << 10])
def test_interleaved_ranks_are_folded_whole(monkeypatch, batch_bytes):
    monkeypatch.setattr(kept, "_BATCH_BYTES", batch_bytes)
    rng, texts = random.Random(1), CRASH.splitlines()[1:]
    timed = [
        (rank + 40 * index + rng.randrange(40), f"[rank{rank}]: {text}")
        for rank in range(9000)
        for index, text in enumerate(texts)
    ]
    reading = read(joined([line] for _, line in sorted(timed)))
    assert len(reading.lines) < 200
    assert sorted(writer.rank for writer in writers(reading, "RuntimeError")) == list(range(9000))
    for rank in {line.writer.rank for line in reading.lines}:
        assert [line.text for line in reading.lines if line.writer.rank == rank] == texts


def test_a_copy_keeps_its_launchers_label():
    outputs = ([f"{rank // 8:3}: {line}" for line in timeout(rank)] for rank in range(RANKS))
    reading = read(joined(outputs))
    assert len(reading.lines) < 200
    assert sorted((writer.rank, writer.task) for writer in writers(reading)) == [(r, r // 8) for r in range(RANKS)]


def test_ranks_of_two_runs_are_not_folded_together():
    text = joined(map(timeout, range(RANKS))) + steps(300) + joined(map(timeout, range(RANKS, 1900)))
    for line in read(text).lines:
        assert all((copy.number > 4500) == (line.number > 4500) for copy in line.copies)


def test_a_small_job_is_not_folded():
    reading = read(steps(6000) + joined(map(timeout, range(40))))
    assert [len(line.copies) for line in reading.lines if "Watchdog" in line.text] == [0] * 40


def files(name, outputs, **options):
    inputs = [NamedInput(name.format(index), joined(output).encode()) for index, output in enumerate(outputs)]
    return read_inputs(inputs, LITERALS, stack_literals=STACK_LITERALS, **options)


@pytest.mark.parametrize("limits", [Limits(), Limits(kept_lines=300)])
def test_ranks_own_files_are_folded(limits):
    def output(rank):
        last = 18 if rank == 200 else 19
        return [[f"step {step} loss {1 + rank / 1000:.4f}" for step in range(last + 1)], timeout(rank, tag="")]

    reading = files("rank{}.log", map(output, range(300)), limits=limits)
    assert len({line.source for line in reading.lines}) < 100
    assert len(reading.sources) == 300
    assert sorted(writer.rank for writer in writers(reading)) == list(range(300))
    assert 200 in {line.writer.rank for line in reading.lines}


def test_nodes_files_are_folded():
    reading = files("node{}.out", ([timeout(8 * node + gpu) for gpu in range(8)] for node in range(100)))
    assert len(reading.lines) < 800
    assert sorted(writer.rank for writer in writers(reading)) == list(range(800))
    assert all(copy.source == f"node{copy.writer.rank // 8}.out" for line in reading.lines for copy in line.copies)


@pytest.mark.parametrize(
    "form",
    [
        "{line}\r",
        "\x1b[31m{line}\x1b[0m",
        "2026-03-14T09:41:30.{rank:09}Z stderr F {line}",
        "node{node}: {line}",
        "[default{gpu}]:{line}",
        "[1,{rank}]<stderr>:{line}",
        "(Trainer pid={rank}) {line}",
        '{{"log": "{line}\\n", "stream": "stderr"}}',
    ],
)
def test_no_rank_is_lost_under_any_prefix(form):
    outputs = (
        [form.format(line=line, rank=rank, node=rank // 8, gpu=rank % 8) for line in timeout(rank)]
        for rank in range(RANKS)
    )
    reading = read(joined(outputs))
    assert len(reading.lines) < 400
    assert sorted(writer.rank for writer in writers(reading)) == list(range(RANKS))
