import io
import os
import threading

import pytest
from support.reading import CRASH, LITERALS, Pipe, read, steps, texts, zipped

from tracesift.clean.file_names import writer_of
from tracesift.errors import InputError
from tracesift.read import NamedInput, read_inputs
from tracesift.read.paths import job_order

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and FIFOs")


def make(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def test_every_kind_of_input_is_read_in_the_order_given(tmp_path):
    make(tmp_path, {"z.log": b"path\n", "a.log": b"string\n"})
    inputs = [
        tmp_path / "z.log",
        str(tmp_path / "a.log"),
        b"bytes",
        io.BytesIO(b"file"),
        NamedInput("n", Pipe(b"pipe")),
    ]
    reading = read_inputs(inputs, LITERALS)
    assert [(line.position, line.text) for line in reading.lines] == list(
        enumerate(["path", "string", "bytes", "file", "pipe"])
    )
    assert [source.name for source in reading.sources][2:] == ["<input>", "<input> (2)", "n"]


def test_input_without_a_log_says_so(tmp_path):
    assert read(b"").notes == ["job.log is empty."]
    assert read_inputs([tmp_path], LITERALS).notes == [f"{tmp_path} holds no log."]
    reading = read(zipped({"fit.py": b"print(1)\n"}), "job.zip")
    assert (reading.lines, reading.notes[-1]) == ([], "job.zip holds no log.")


def test_a_missing_path_is_a_one_line_error(tmp_path):
    with pytest.raises(InputError, match=r"^cannot read .*gone.*log: no such file or directory$"):
        read_inputs([tmp_path / "gone\n.log"], LITERALS)


def test_a_file_in_text_mode_is_refused():
    with pytest.raises(InputError, match="text mode"):
        read_inputs([io.StringIO("text")], LITERALS)


@pytest.mark.parametrize(
    ("item", "said"),
    [
        (["a.log", "b.log"], r"not list; give several as analyze\(\*inputs\)$"),
        (None, "a path, bytes or a binary file, not NoneType$"),
        (NamedInput("job.log", "step 1\nKilled\n"), "not str; .* analyze_text$"),
        ("step 1\nKilled\n", "^cannot read .* analyze_text$"),
    ],
)
def test_what_is_no_input_is_told_so(item, said):
    with pytest.raises(InputError, match=said):
        read_inputs([item], LITERALS)


def test_a_torchrun_folder_goes_attempt_by_attempt(tmp_path):
    files = {f"{node}/attempt_{attempt}/1/stderr.log": b"x\n" for node in ("a", "b") for attempt in (2, 10)}
    reading = read_inputs([make(tmp_path, files)], LITERALS)
    assert [source.attempt for source in reading.sources] == [2, 2, 10, 10]
    assert {(line.writer.local_rank, line.writer.rank) for line in reading.lines} == {(1, None)}
    assert len({line.writer.key for line in reading.lines}) == 4


def test_job_order():
    names = [
        "a.log.2.gz",
        "a.log.1",
        "a.log",
        "r2/stdout.log",
        "r2/stderr.log",
        "r2/error.json",
        "r10/x",
        "s-7.out",
        "s-7.err",
    ]
    shuffled = sorted(names)
    assert sorted(shuffled, key=job_order) == names


@pytest.mark.parametrize(
    "names",
    [
        ["main/0.log.20310308-230000.gz", "main/0.log.20310309-060000", "main/0.log", "main/1.log"],
        ["fit.log-20310308.gz", "fit.log-20310309", "fit.log"],
        ["fit.log.2031-03-09_06", "fit.log.2031-03-09_07", "fit.log"],
    ],
)
def test_rotated_parts_are_read_oldest_first(tmp_path, names):
    reading = read_inputs([make(tmp_path, {name: f"part {names.index(name)}\n".encode() for name in names})], LITERALS)
    assert texts(reading) == [f"part {index}" for index in range(len(names))]


@pytest.mark.parametrize(
    ("path", "rank", "local_rank"),
    [
        ("rank3.log", 3, None),
        ("logs/train_rank_03.log.gz", 3, None),
        ("job.zip/rank_3/train.log", 3, None),
        ("out/1/rank.03/stderr", 3, None),
        ("out.prterun-n1-991@1.3.err", 3, None),
        (r"C:\runs\RANK-3.txt", 3, None),
        ("lora_run/rank3.log", 3, None),
        ("rank11_local_rank3.log", 11, 3),
        ("log/workerlog.3", None, 3),
        ("local_rank_3.log", None, 3),
        ("none_x/attempt_0/3/error.json", None, 3),
        ("slurm-123.out", None, None),
        ("runs/3/stderr.log", None, None),
        ("lora_rank8.log", None, None),
        ("lora_rank_16/train.log", None, None),
        ("node_rank1.log", None, None),
        ("frank2.log", None, None),
        ("rank4/experiments/today/train.log", None, None),
    ],
)
def test_the_writer_comes_from_the_path(path, rank, local_rank):
    assert writer_of(path)[1:3] == (rank, local_rank)


def test_what_is_no_log_is_skipped_and_the_notes_are_folded(tmp_path):
    files = {f"img{index}.png": b"\x89PNG\r\n\x1a\n" for index in range(40)}
    files |= {"fit.py": b"raise RuntimeError('out of memory')\n", ".git/HEAD": b"ref\n", "fit.log": b"fine\n"}
    reading = read_inputs([make(tmp_path, files)], LITERALS)
    assert texts(reading) == ["fine"]
    assert len(reading.notes) == 4
    assert reading.notes[-1].startswith("39 more files were skipped")


@posix_only
def test_links_and_pipes_in_a_folder_neither_loop_nor_block(tmp_path):
    job = make(tmp_path, {"job/real.log": b"once\n", "elsewhere/other.log": b"linked\n"}) / "job"
    for name, target in {
        "loop": job,
        "latest.log": job / "real.log",
        "data": tmp_path / "elsewhere",
        "self": job / "self",
        "z.log": tmp_path / "elsewhere/other.log",
    }.items():
        (job / name).symlink_to(target)
    os.mkfifo(job / "fifo")
    reading = read_inputs([job], LITERALS)
    assert [(os.path.basename(line.source), line.text) for line in reading.lines] == [
        ("real.log", "once"),
        ("z.log", "linked"),
    ]
    assert sorted(os.path.basename(note.split()[0]) for note in reading.notes) == ["data", "fifo", "self"]


@posix_only
def test_a_pipe_named_as_a_path_is_read(tmp_path):
    os.mkfifo(fifo := tmp_path / "63")
    writer = threading.Thread(target=fifo.write_text, args=(CRASH,))
    writer.start()
    assert len(read_inputs([fifo], LITERALS).lines) == 5
    writer.join()


def test_progress_rises_to_the_total():
    data, calls = steps(40_000).encode(), []
    read(data, on_progress=lambda *call: calls.append(call))
    assert len(calls) > 2
    assert calls == sorted(calls)
    assert calls[-1] == (len(data), len(data))
    read(Pipe(b"abc"), on_progress=lambda *call: calls.append(call))
    assert calls[-1] == (3, None)
