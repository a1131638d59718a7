"""`-o` never replaces an input."""

import os
import subprocess
import sys

import pytest
from support.job_logs import SAMPLES

LOG = (SAMPLES / "cuda-oom.log").read_bytes()


@pytest.fixture
def run(tmp_path):
    (tmp_path / "run" / "node0").mkdir(parents=True)
    for name in ("run/train.log", "run/node0/stderr", "other.txt"):
        (tmp_path / name).write_bytes(LOG)

    def command(line, **streams):
        arguments = [sys.executable, "-m", "tracesift", *line.split()]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, **(streams or {"input": b""}))

    return command


def assert_refused(done, path):
    assert (done.returncode, done.stdout, path.read_bytes()) == (2, b"", LOG)
    assert b"the report would overwrite it" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "analyze run -o run/train.log",
        "analyze . -o run/../run/node0/stderr",
        "analyze other.txt run/train.log -o run/train.log",
        "untangle run -o run/train.log",
        "triage run -o run/train.log",
        "triage run -o run/node0/stderr",
    ],
)
def test_an_input_is_refused(run, tmp_path, line):
    assert_refused(run(line), tmp_path / line.split()[-1])


@pytest.mark.skipif(os.name != "posix", reason="needs links")
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_an_input_is_refused(run, tmp_path, link):
    link(tmp_path / "other.txt", tmp_path / "run" / "latest")
    assert_refused(run("analyze run -o other.txt"), tmp_path / "other.txt")


@pytest.mark.parametrize("line", ["analyze - -o other.txt", "analyze -o other.txt"])
def test_standard_input_is_refused(run, tmp_path, line):
    with (tmp_path / "other.txt").open("rb") as file:
        assert_refused(run(line, stdin=file), tmp_path / "other.txt")


@pytest.mark.parametrize(
    ("name", "piped"), [("other.txt", LOG[500:]), ("run/train.log", b"filtered\n")], ids=["text", "name"]
)
def test_the_source_of_a_pipe_is_refused(run, tmp_path, name, piped):
    assert_refused(run(f"analyze -o {name}", input=piped), tmp_path / name)


@pytest.mark.parametrize(
    "line", ["analyze run -o run/why.txt", "analyze run -o run/why.html", "triage run --jobs 1 -o run/all.csv"]
)
def test_an_earlier_report_is_replaced(run, tmp_path, line):
    assert [run(line).returncode, run(line).returncode] == [0, 0]
    assert b"memory" in (tmp_path / line.split()[-1]).read_bytes()


def test_a_file_that_is_no_input_is_replaced(run, tmp_path):
    assert run("analyze run -o other.txt").returncode == 0
    assert (tmp_path / "other.txt").read_bytes().startswith(b"FAILED")
