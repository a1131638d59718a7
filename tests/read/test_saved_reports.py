"""What lies beside a job's log and quotes errors that the job did not have."""

import json
import shutil

import pytest
from click.testing import CliRunner
from support.job_logs import SAMPLES
from support.reading import CRASH, LITERALS, read, texts, zipped

from tracesift import analyze
from tracesift.cli import group
from tracesift.read import read_inputs
from tracesift.read.saved_reports import is_report, is_saved_output

OOM = (SAMPLES / "cuda-oom.log").read_text(encoding="utf-8")
COMMANDS = {
    "report.txt": ["analyze"],
    "verbose.log": ["analyze", "-v"],
    "report.json": ["analyze", "--format", "json"],
    "report.md": ["analyze", "--format", "markdown"],
    "report.html": ["analyze", "--format", "html"],
    "stacks.txt": ["untangle"],
    **{f"triage.{form}": ["triage", "--jobs", "1", "--format", form] for form in ("text", "json", "csv", "html")},
}


def printed(*arguments):
    done = CliRunner().invoke(group, list(map(str, arguments)))
    assert done.exit_code == 0
    return done.stdout


@pytest.fixture
def healthy(tmp_path):
    shutil.copy(SAMPLES / "healthy.log", tmp_path / "train.log")
    return tmp_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", COMMANDS)
def test_an_earlier_report_does_not_fail_a_healthy_rerun(healthy, name, encoding):
    (healthy / name).write_text(printed(*COMMANDS[name], SAMPLES / "cuda-oom.log"), encoding=encoding)
    for inputs in ([healthy], sorted(healthy.iterdir())):  # as `run/` and as `run/*`
        report = analyze(*inputs)
        assert report.diagnosis.outcome == "no-failure-found"
        assert f"{healthy / name} was skipped: it is a report that tracesift wrote, not a log." in report.notes


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.log")), ids=lambda path: path.stem)
def test_the_report_of_every_sample_is_recognised(sample):
    for options in ([], ["-v"], ["--format", "markdown"]):
        assert is_report(printed("analyze", *options, sample).encode())
    assert not is_saved_output(sample)


@pytest.mark.parametrize(
    "start",
    [
        "FAILED  The GPU ran out of memory\n        cuda-out-of-memory, high confidence\n",
        "FAILED  KeyError: 'lr'\n        no signature matches\n",
        "RECOVERED  The run went on after a failure\n  last  step 399 of 9000 (line 405)\n",
        '{\n  "schema_version": 1,\n  "tracesift_version": "0.1.0",\n',
    ],
)
def test_reports_of_the_first_release_are_recognised(start):
    assert is_report(start.encode())


@pytest.mark.parametrize(
    "start",
    ["FAILED  tests/test_fit.py::test_step\n", "### Failed: my run\n\n", '{"schema_version": 1, "msg": "up"}\n'],
)
def test_a_log_that_only_starts_like_a_report_is_read(start):
    assert texts(read(start + CRASH))[-1] == "RuntimeError: shapes do not match"


def test_a_log_that_opens_with_the_last_attempts_report_is_read():
    log = printed("analyze", SAMPLES / "loader-hang.log") + CRASH
    assert texts(read(log))[-1] == "RuntimeError: shapes do not match"


def test_untangled_stacks_are_read_when_they_are_the_one_input():
    assert analyze(printed("untangle", SAMPLES / "cuda-oom.log").encode()).diagnosis.id == "cuda-out-of-memory"


def records(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rollouts.jsonl", records({"prompt": "Fix this", "response": OOM, "reward": 0})),
        ("part-0001.jsonl", records({"id": 1, "text": OOM})),
        ("eval_output.jsonl", records({"task_id": "t/1", "passed": False, "traceback": OOM})),
        ("rollouts.jsonl", records({"step": 3, "message": OOM})),
        ("chats.jsonl", records({"messages": [{"role": "user", "content": OOM}]})),
        ("results.json", json.dumps([{"input": "x", "output": OOM}], indent=2)),
        ("issues.csv", 'id,title,body\n1,"It fails","' + OOM.replace('"', '""') + '"\n'),
        ("generations_step100.txt", OOM),
        ("data/valid.txt", OOM),
        ("NOTES.md", f"Last week:\n```\n{OOM}```\n"),
    ],
    ids=lambda value: value[:24],
)
def test_data_beside_the_log_does_not_fail_a_healthy_job(healthy, name, content):
    (healthy / name).parent.mkdir(exist_ok=True)
    (healthy / name).write_text(content, encoding="utf-8")
    archive = zipped({"train.log": (healthy / "train.log").read_bytes(), name: content.encode()})
    for job in (healthy, archive):
        report = analyze(job)
        assert report.diagnosis.outcome == "no-failure-found"
        assert any(name in note.replace("\\", "/") and "not a log" in note for note in report.notes)
    assert read_inputs([healthy / name], LITERALS).lines


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("abc-json.jsonl", records(*({"log": line, "stream": "stderr"} for line in OOM.splitlines(keepends=True)))),
        ("events.jsonl", records({"level": "ERROR", "message": "fit failed", "exc_info": OOM})),
        ("worker.json", OOM),
        ("log-events.csv", "timestamp,message\n1,torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"),
        ("stderr.txt", OOM),
        ("data/prepare.log", OOM),
    ],
    ids=lambda value: value[:24],
)  # fmt: skip
def test_a_log_with_a_data_files_ending_is_read(name, content):
    reading = read(zipped({name: content.encode()}))
    assert any("CUDA out of memory" in text for text in texts(reading))


def test_data_that_a_shell_pattern_names_is_skipped(healthy):
    (healthy / "rollouts.jsonl").write_text(records({"response": OOM}), encoding="utf-8")
    assert analyze(*healthy.iterdir()).diagnosis.outcome == "no-failure-found"


def test_the_named_folder_may_be_called_data(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "night.txt").write_text(OOM, encoding="utf-8")
    assert analyze(tmp_path / "data").diagnosis.id == "cuda-out-of-memory"


def test_triage_counts_neither_as_a_job(healthy):
    (healthy / "why.txt").write_text(printed("analyze", SAMPLES / "cuda-oom.log"), encoding="utf-8")
    (healthy / "rollouts.jsonl").write_text(records({"prompt": OOM}), encoding="utf-8")
    rows = printed("triage", "--jobs", "1", "--format", "csv", healthy).splitlines()[1:]
    assert [row.partition(",")[0] for row in rows] == [str(healthy / "train.log")]
