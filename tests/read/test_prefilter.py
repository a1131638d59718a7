import itertools
import random
import subprocess
import sys

import pytest
from support.reading import CRASH, LITERALS, Pipe, numbered, read, steps, texts

from tracesift.model.limits import Limits
from tracesift.read import NamedInput, blocks, read_inputs
from tracesift.text import phrases

ENDING = "RuntimeError: shapes do not match"
ASSERT = "Loss.cu:250: nll_loss: block: [{},0,0], thread: [{},0,0] Assertion `t >= 0` failed.\n"


def asserts(count):
    return "".join(ASSERT.format(*divmod(index, 128)) for index in range(count))


def crashes(start, end):
    return "".join(CRASH.replace("line 18", f"line {line}") for line in range(start, end))


def total(reading, phrase):
    return sum(line.repeats for line in reading.lines if phrase in line.text)


@pytest.fixture(params=["hyperscan", "portable"])
def engine(request, monkeypatch):
    monkeypatch.setattr(phrases, "HYPERSCAN_AFTER", 0)
    if request.param == "portable":
        monkeypatch.setitem(sys.modules, "hyperscan", None)


def test_every_engine_finds_phrases_in_any_case(engine):
    finder = phrases.PhraseFinder(["Out of Memory", "of mem", "a.b(", "❱"])
    # Hyperscan is not given a phrase that holds another.
    assert finder.ends("axb( OUT OF MEMORY a.b( ❱".encode()) in ([15, 18, 23, 27], [15, 23, 27])
    assert list(finder.find("❱ out of memory")) == [("❱", 0), ("of mem", 6), ("out of memory", 2)]
    assert phrases.PhraseFinder([]).ends(b"anything") == list(phrases.PhraseFinder([]).find("anything")) == []


def test_head_tail_and_context_are_kept_with_their_numbers(engine):
    text = steps(15_000) + CRASH + steps(15_000)
    reading, original = read(text), text.split("\n")
    numbers = {line.number for line in reading.lines}
    assert numbers >= {*range(1, 201), *range(14_972, 15_066), *range(29_506, 30_006)}
    assert len(numbers) < 1000
    assert all(line.text == original[line.number - 1] for line in reading.lines)
    assert all(line.after_gap == (line.number > 1 and line.number - 1 not in numbers) for line in reading.lines)
    assert reading.sources[0].line_count == 30_005


def test_context_crosses_the_borders_of_chunks():
    for before in range(10_880, 10_990, 9):
        numbers = {line.number for line in read(steps(before) + CRASH + steps(3000)).lines}
        assert numbers >= set(range(before - 28, before + 66))


def test_a_small_source_is_kept_whole_without_a_scanner():
    script = "import sys, tracesift.read as r; print(len(r.read_inputs([b'a line\\n' * 9000], ['x']).lines), 'hyperscan' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["9000", "False"]


def test_progress_between_two_failures_is_sampled():
    quiet = "waiting for the scheduler\n" * 100
    reading = read(steps(6000) + CRASH + quiet + steps(400, start=70_000) + quiet + CRASH + quiet * 20)
    assert {70_000, 70_399} <= {int(text.split()[1]) for text in texts(reading) if text.startswith("step")}
    assert total(reading, "step 70") < 100


@pytest.mark.parametrize("extra", ["", " best=inf", " (no nan seen)"])
@pytest.mark.parametrize("value", ["nan", "-inf", "tensor(NaN)"])
def test_the_onset_of_a_run_of_nan_is_kept(value, extra):
    text = steps(9000) + steps(1, 9000, "nan") + steps(20_000, 9001) + steps(25_000, 29_001, value)
    numbers = {line.number for line in read(Pipe(text.replace("\n", extra + "\n").encode(), 65_536)).lines}
    assert numbers >= set(range(28_980, 29_050))


def test_a_table_keeps_its_heading_with_the_onset():
    rows = "".join(f"{row}  {'nan' if row >= 3000 else 0.5}  0.71\n" for row in range(5000))
    assert {"step  loss  acc", "3000  nan  0.71"} <= set(texts(read(f"{steps(6000)}step  loss  acc\n{rows}")))


def test_an_onset_shortly_before_the_tail_is_kept():
    numbers = {line.number for line in read(steps(9000) + steps(900, 9000, "nan") + CRASH + "bye\n" * 300).lines}
    assert numbers >= set(range(8980, 9050))


def test_a_flood_is_folded_with_its_exact_count_and_hides_nothing(engine):
    reading = read(steps(300) + asserts(20_000) + "CUDA out of memory\n" + asserts(20_000) + CRASH)
    assert total(reading, "Assertion `t") == 40_000
    assert len(reading.lines) < 1500
    assert (20_301, "CUDA out of memory") in numbered(reading)


def test_a_flood_that_differs_in_addresses_is_folded():
    rng = random.Random(0)
    reading = read("".join(f"UserWarning: tensor at 0x{rng.getrandbits(48):x} is shared\n" for _ in range(20_000)))
    assert total(reading, "is shared") == 20_000
    assert len(reading.lines) < 1500


def test_counts_stay_exact_in_any_mixture():
    rng = random.Random(5)
    kinds = [
        lambda: asserts(rng.randrange(6000)),
        lambda: steps(rng.randrange(3000)),
        lambda: CRASH,
        lambda: f"UserWarning: {rng.random()} slow\n{steps(2)}" * rng.randrange(900),
    ]
    for _ in range(6):
        text = "".join(rng.choice(kinds)() for _ in range(25))
        reading = read(text)
        for phrase in ("Assertion `t", "UserWarning", ENDING):
            assert total(reading, phrase) == text.count(phrase)


@pytest.mark.parametrize(
    "form",
    [
        "[rank{}]:[E314 10:00:00.1] Watchdog caught a timeout",
        "[E314 10:00:00.1] [Rank {}] Watchdog caught a timeout",
        "{:4}: Watchdog caught a timeout",
        "2026-03-14T10:00:00Z {}: Watchdog caught a timeout",
        "[1,{}]<stderr>:Watchdog caught a timeout",
        "[default{}]:Watchdog caught a timeout",
        "dgx-{}: Watchdog caught a timeout",
        "trainer-{}  | Watchdog caught a timeout",
        "Mar 14 10:00:00 cn{} python[1]: Watchdog caught a timeout",
        "(Trainer pid={}) Watchdog caught a timeout",
    ],
)
def test_every_writer_of_a_flood_is_kept(form):
    reading = read(steps(6000) + "".join(form.format(rank) + "\n" for rank in range(2000)) + steps(1000))
    lines = [line for line in reading.lines if "Watchdog" in line.text]
    assert {line.repeats for line in lines} == {1}
    assert sum(1 + len(line.copies) for line in lines) == 2000


def test_a_counter_that_looks_like_a_name_does_not_keep_a_flood_alive():
    reading = read("".join(f"[rank{index % 2}]: clip{index}: UserWarning: no audio\n" for index in range(50_000)))
    assert len(reading.lines) < 18_000
    assert sum(line.repeats for line in reading.lines if line.writer.rank == 1) == 25_000


def test_a_flood_after_thousands_of_unlike_hits_is_still_folded():
    rng = random.Random(1)
    unlike = "".join(f"UserWarning: cannot open {''.join(rng.choices('ghijklmnop', k=12))}\n" for _ in range(6000))
    reading = read(unlike + asserts(30_000))
    assert (len(reading.lines) < 7500, total(reading, "Assertion `t")) == (True, 30_000)


def test_healthy_lines_that_all_hit_are_folded():
    reading = read("".join(f"step {step} error={step * 0.37:.3f}\n" for step in range(60_000)), literals=["error="])
    assert (len(reading.lines) < 1500, total(reading, "error=")) == (True, 60_000)


def test_a_flood_is_folded_rank_by_rank():
    reading = read("".join(f"[rank{step % 4}]: UserWarning: step {step} was slow\n" for step in range(40_000)))
    assert len(reading.lines) < 1500
    assert [sum(line.repeats for line in reading.lines if line.writer.rank == rank) for rank in range(4)] == [
        10_000
    ] * 4


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("ended with exit code 100", "ended with exit code 137"),
        ("Xid (PCI:0000:3b:00): 13, x", "Xid (PCI:0000:3b:00): 79, x"),
    ],
)
def test_a_number_that_tells_what_happened_is_not_folded_away(usual, odd):
    flood = f"{usual}\n" * 30_000
    assert odd in texts(read(f"{flood}{odd}\n{flood}", literals=["exit code", "xid ("]))


@pytest.mark.parametrize("lockstep", [False, True])
def test_every_ranks_traceback_comes_through(lockstep):
    lines = [
        (rank, index, f"[rank{rank}]: {text}\n")
        for rank in range(12_000)
        for index, text in enumerate(CRASH.splitlines()[1:])
    ]
    lines.sort(key=lambda line: line[1] if lockstep else line[0])
    reading = read(steps(1000) + "".join(text for *_, text in lines) + steps(1000))
    for text in CRASH.splitlines()[1:]:
        writers = [one.writer for line in reading.lines if line.text == text for one in (line, *line.copies)]
        assert sorted(writer.rank for writer in writers) == list(range(12_000))


def test_past_the_kept_limit_both_ends_and_what_is_new_survive():
    reading = read(crashes(0, 5000) + "CUDA out of memory\n" + crashes(5000, 10_000), limits=Limits(kept_lines=5000))
    numbers = {line.number for line in reading.lines}
    assert len(numbers) <= 5010
    assert numbers >= {*range(1, 1000), 25_001, *range(48_000, 50_002)}
    assert "limit of 5,000 lines" in reading.notes[0]


def test_a_noisy_file_does_not_crowd_out_the_others():
    inputs = [NamedInput(f"{index}.log", (CRASH * count).encode()) for index, count in enumerate([900, 900, 1])]
    reading = read_inputs(inputs, LITERALS, limits=Limits(kept_lines=5000))
    assert len(reading.lines) <= 5000
    assert [line.number for line in reading.lines if line.source == "2.log"] == [1, 2, 3, 4, 5]
    assert [note.split()[0] for note in reading.notes] == ["0.log", "1.log"]


def bars(start, end):
    return "".join(f"\r 50%|#####     | {done}/99999 [00:10<00:10, 9.1it/s]" for done in range(start, end))


@pytest.mark.parametrize("count", [3000, 40_000])
def test_a_huge_progress_bar_keeps_its_hits_and_last_state_without_a_note(count):
    reading = read(steps(6000) + bars(0, count) + "CUDA out of memory" + bars(count, 2 * count) + "\nlast\n")
    kept = "\n".join(line.text for line in reading.lines if line.number == 6001)
    assert "CUDA out of memory" in kept
    assert f"{2 * count - 1}/99999" in kept
    assert len(kept) < 20_000
    assert (numbered(reading)[-1], reading.notes) == ((6002, "last"), [])


@pytest.mark.parametrize("limit", [1000, Limits().line_length])
def test_an_overlong_line_is_clipped_around_its_hits_with_a_note(limit):
    filler = "0.25, " * 200_000
    reading = read(f"first\nstart {filler} CUDA out of memory {filler} end\nlast", limits=Limits(line_length=limit))
    _, clipped, last = reading.lines
    assert len(clipped.text) <= limit
    assert clipped.text.startswith("start") and "CUDA out of memory" in clipped.text and clipped.text.endswith("end")
    assert (last.number, last.text) == (3, "last")
    assert reading.notes[0].startswith("job.log had line 2 clipped")


def test_a_flood_inside_one_line_does_not_hide_another_hit():
    flood = "UserWarning: slow; " * 40_000
    assert any("CUDA out of memory" in text for text in texts(read(f"{flood}CUDA out of memory {flood}")))


def test_endless_unlike_messages_are_cut_short_with_a_note():
    rng = random.Random(1)
    unlike = "".join(f"ValueError: cannot open {''.join(rng.choices('ghijklmnop', k=12))}\n" for _ in range(40_000))
    reading = read(unlike + ENDING + "\n" + unlike[-40_000:].upper(), literals=["ValueError", "RuntimeError"])
    assert len(reading.lines) < 2000 and ENDING in texts(reading)
    assert total(reading, "ValueError") == 40_000
    assert "only counted" in reading.notes[0]


def test_a_repeated_traceback_is_counted_and_never_torn():
    rng = random.Random(1)
    endings = (f"OSError: cannot open {''.join(rng.choices('ghijklmnop', k=12))}" for _ in range(12_000))
    reading = read("".join(CRASH.replace(ENDING, ending) + steps(1, step) for step, ending in enumerate(endings)))
    kept = texts(reading)
    assert len(kept) < 5000
    assert total(reading, "Traceback") == total(reading, "OSError") == 12_000
    headers = [index for index, text in enumerate(kept) if text.startswith("Traceback")]
    assert headers == [index - 3 for index, text in enumerate(kept) if text.startswith("OSError")]
    assert headers == [index - 1 for index, text in enumerate(kept) if text.startswith("  File")]
    assert not any(line.after_gap for index in headers for line in reading.lines[index + 1 : index + 4])


def test_the_last_of_many_repeats_keeps_its_context():
    reading = read(CRASH * 4000 + "the message goes on\n" * 20 + steps(40_000))
    assert total(reading, "goes on") == 20


def test_a_new_ending_among_repeated_tracebacks_keeps_its_frames():
    reading = read(CRASH * 4000 + CRASH.replace(ENDING, "OtterError: no fish") + CRASH * 4000)
    assert {20_002, 20_003, 20_004, 20_005} <= {line.number for line in reading.lines}


def test_interleaved_tracebacks_without_labels_are_all_kept():
    lines = CRASH.splitlines(keepends=True)[1:]
    scripts = [iter(lines) for _ in range(3000)] * len(lines)
    random.Random(3).shuffle(scripts)
    reading = read("".join(map(next, scripts)))
    assert [line.repeats for line in reading.lines] == [1] * 12_000


@pytest.mark.parametrize(
    "line", ["otter.FishError: none left", "FishException", "09:00:01 | CRITICAL | giving up", "[ERROR] no disk"]
)
def test_errors_of_any_name_are_kept_far_from_the_ends(engine, line):
    noise = "".join(f"note {''.join(random.Random(seed).choices('ghijklmnop', k=9))}\n" for seed in range(300))
    reading = read(steps(9000) + f"{line}\n" + noise + steps(30_000), literals=[])
    assert {8990, 9001, 9050} <= {line.number for line in reading.lines}


def test_each_writer_keeps_its_steps_on_both_sides_of_an_error_and_its_last():
    def job(start, end, ranks):
        return "".join(f"[rank{rank}]: step {step} loss=0.31\n" for step in range(start, end) for rank in ranks)

    monitor = "monitor: all is well\n" * 2000
    text = job(0, 900, range(8)) + monitor + CRASH + monitor + job(900, 1500, range(8)) + job(1500, 9000, [0, 1])
    kept = {(line.writer.rank, line.text) for line in read(text + monitor).lines}
    assert kept >= {(rank, f"step {step} loss=0.31") for rank in range(8) for step in (0, 899, 900)}
    assert kept >= {(rank, f"step {1499 if rank > 1 else 8999} loss=0.31") for rank in range(8)}


def test_the_last_step_is_kept_where_the_routine_changes_deep_in_a_huge_log():
    monitor = "monitor: gpu util 0%, temperature 41C, power 71W, fan 30%, memory in use 71 GiB\n" * 40_000
    assert "step 149999 loss=0.4312 top1_error=0.21 nan_count=0" in texts(read(steps(150_000) + monitor))


def test_rare_lines_are_kept_without_a_phrase():
    assert "=== trial 2 ===" in texts(read(steps(9000) + "=== trial 2 ===\n" + steps(9000)))


def test_no_cut_drops_a_rank():
    text = "".join(f"[rank{rank}]: Watchdog caught SeqNum={rank + 7}\n" + "frame #0: f\n" * 30 for rank in range(900))
    reading = read(text, limits=Limits(kept_lines=3000))
    assert len(reading.lines) <= 3000
    assert {line.writer.rank for line in reading.lines} >= set(range(900))


def test_samples_of_many_processes_are_all_kept():
    dump = "Process {}: python fit.py\nThread 7 (idle): MainThread\n" + "    wait (queues.py:12)\n" * 9
    reading = read("".join(map(dump.format, range(2000))), stack_literals=["(idle)"])
    assert (len(reading.lines), reading.notes) == (22_000, [])


TAGS = {
    "pytorch": "[rank{}]: ",
    "nccl": "[PG ID 0 Rank {}] ",
    "json": '{{"rank": {}, "message": "',
    "torchrun": "[default{}]:",
    "torchrun role": "[trainer_{}]:",
    "mpirun": "[1,{}]<stdout>:",
    "srun": "{:3}: ",
    "srun after a timestamp": "2026-03-14T09:00:00Z {:3}: ",
}


@pytest.mark.parametrize("tag", TAGS.values(), ids=TAGS)
@pytest.mark.parametrize(("talking", "quiet"), [([0], 5), ([0, 1, 2], 20), ([0, 12], 1), (range(140), 517)])
def test_a_rank_that_speaks_once_far_from_both_ends_is_kept(engine, monkeypatch, tag, talking, quiet):
    monkeypatch.setattr(blocks, "CHUNK", 16 << 10)
    lines = [f"{tag.format(rank)}step {step}\n" for step in range(40_000 // len(talking)) for rank in talking]
    lines.insert(30_011, f"{tag.format(quiet)}step 1\n")
    assert 30_012 in {line.number for line in read(Pipe("".join(lines).encode())).lines}


def test_no_cut_takes_a_tasks_only_line():
    lines = [f"{index % 2}: ValueError: bad row {'x' * (index % 90)}\n" for index in range(3000)]
    lines.insert(1500, "7: waiting for shards\n")
    reading = read("".join(lines), limits=Limits(kept_lines=200))
    assert len(reading.lines) < 300
    assert 7 in {line.writer.task for line in reading.lines}


@pytest.mark.parametrize("place", ["while decoding img_{}.png:", "in /data/part{}/rows"])
def test_a_numbered_file_is_no_new_writer(place):
    reading = read("".join(f"{ENDING} {place.format(number)} giving up\n" for number in range(20_000)))
    assert total(reading, ENDING) == 20_000
    assert len(reading.lines) < 3000


@pytest.mark.parametrize("lead", ["on node", "at 09:00 UTC"])
def test_a_message_about_another_host_is_kept(lead):
    log = [f"{ENDING} {lead} gpu-{12 + (number == 9000)}: giving up\n" for number in range(20_000)]
    assert any("gpu-13" in line.text for line in read("".join(log)).lines)


def test_later_variants_of_a_message_keep_few_copies_and_are_all_counted():
    words = ["".join(letters) for letters in itertools.product("ghjklmnp", repeat=2)]
    reading = read("".join(f"{ENDING} in class {word}\n" * 1000 for word in words))
    assert total(reading, ENDING) == 64_000
    assert sum(line.text.endswith(words[40]) for line in reading.lines) < 200
