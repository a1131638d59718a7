import json
import os
import signal
import subprocess
import sys

import pytest
from support.job_logs import SAMPLES

import tracesift

COMMAND = [sys.executable, "-m", "tracesift"]
HANG = str(SAMPLES / "loader-hang.log")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs terminals and signals")


def run(*arguments, stdin="", **environment):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
    )


def on_a_terminal(*arguments, **environment):
    import pty

    reader, writer = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, *arguments], stdin=writer, stdout=writer, stderr=writer, env=os.environ | environment
    )
    os.close(writer)
    output = b""
    with open(reader, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                output += chunk
        except OSError:
            pass
    process.wait()
    return output.decode()


def test_version():
    assert run("--version").stdout == f"tracesift {tracesift.__version__}\n"


def test_piped_text_is_plain_and_the_exit_status_is_zero():
    done = run("analyze", HANG)
    assert (done.returncode, done.stderr) == (0, "")
    assert "HUNG" in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_standard_input(arguments):
    report = json.loads(run("analyze", *arguments, "--format", "json", stdin="Killed\n").stdout)
    assert report["incidents"][0]["findings"][0]["evidence"] == [{"source": "<stdin>", "line": 1, "text": "Killed"}]


@pytest.mark.parametrize(
    ("sample", "status"), [("loader-hang", 1), ("cuda-oom", 1), ("healthy", 0), ("pool-interrupted", 0)]
)
def test_check(sample, status):
    assert run("analyze", "--check", SAMPLES / f"{sample}.log").returncode == status


def test_empty_input_is_an_answer():
    done = run("analyze", "--check")
    assert done.returncode == 0
    assert "<stdin> is empty" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["analyze", "no-such.log"], "no-such.log"),
        (["analyze", HANG, "--format", "xml"], "'xml' is not one of"),
        (["analyze", HANG, "--signatures", "no-such-folder"], "no-such-folder: no such folder"),
        (["analyze", HANG, "--signatures", SAMPLES / "programs"], "holds no signature"),
        (["analyze", HANG, "-o", "no-such-folder/report.txt"], "cannot write"),
        (["analyse"], "No such command"),
        (["signatures", "show", "cuda-out-of-memry"], "did you mean cuda-out-of-memory"),
    ],
)
def test_an_error_is_one_line_and_status_two(arguments, cause):
    done = run(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_the_output_files_name_picks_the_format_and_an_input_is_never_overwritten(tmp_path):
    path = tmp_path / "report.json"
    assert run("analyze", HANG, "-o", path).stdout == ""
    assert run("analyze", path, "-o", path).returncode == 2
    assert json.loads(path.read_text())["diagnosis"]["id"] == "semaphore-deadlock"


def test_verbose_adds_the_stacks_that_untangle_prints():
    untangled = run("untangle", HANG).stdout
    assert "# 7 x worker" in untangled
    assert untangled.strip() in run("analyze", "-v", HANG).stdout


def test_a_narrow_encoding_does_not_crash():
    assert "HUNG" in run("analyze", HANG, PYTHONIOENCODING="ascii").stdout


def test_signatures_list_show_and_check(tmp_path):
    assert "cuda-out-of-memory" in run("signatures", "list").stdout
    assert "at most 8 GPUs" in run("signatures", "show", "peer-mapping-exhausted").stdout
    (tmp_path / "bad.toml").write_text("format = 1\nname = 'x'\n")
    done = run("signatures", "check", tmp_path)
    assert (done.returncode, "bad.toml: name: unknown key" in done.stdout) == (1, True)


@posix_only
def test_a_terminal_gets_colour_at_its_width_unless_no_color_is_set():
    assert "\x1b[" in on_a_terminal("analyze", HANG, TERM="xterm", NO_COLOR="")
    plain = on_a_terminal("analyze", HANG, TERM="xterm", NO_COLOR="1", COLUMNS="70")
    assert "\x1b" not in plain
    assert 60 < max(map(len, plain.splitlines())) <= 70


@posix_only
def test_no_input_on_a_terminal_says_what_to_give():
    assert "no input" in on_a_terminal("analyze")


@posix_only
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "analyze", HANG], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix_only
def test_ctrl_c_ends_quietly():
    with subprocess.Popen(
        [*COMMAND, "analyze"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # More than a pipe holds, so the command is reading by the time this returns.
        process.stdin.write(b"step 1 loss 0.5\n" * 200_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (130, b"")


def test_long_work_draws_a_progress_bar_on_a_terminal_and_wipes_it(monkeypatch, capsys):
    from tracesift.cli import terminal

    clock = iter([0.0, 0.1, 5.0])
    monkeypatch.setattr(terminal.time, "monotonic", lambda: next(clock, 9.0))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with terminal.ProgressBar("MB", scale=10) as bar:
        bar.update(10, 100)
        bar.update(50, 100)
    drawn = [part for part in capsys.readouterr().err.split("\r") if part]
    assert [part.strip() for part in drawn] == ["[###############...............] 5 of 10 MB", ""]


def test_the_readme_shows_the_real_report():
    report = tracesift.render(tracesift.analyze(SAMPLES / "loader-hang.log"))
    assert report.rstrip() in (SAMPLES.parent / "README.md").read_text(encoding="utf-8")


def test_an_output_name_of_another_commands_format_is_refused(tmp_path):
    done = subprocess.run(
        [*COMMAND, "analyze", HANG, "-o", tmp_path / "r.csv"], capture_output=True, text=True, check=False
    )
    assert (done.returncode, "cannot write csv" in done.stderr) == (2, True)


def test_triage_skips_its_earlier_reports(tmp_path):
    (tmp_path / "job.log").write_bytes((SAMPLES / "cuda-oom.log").read_bytes())
    for name in ("week.csv", "week.html", "week.json", "again.json"):
        subprocess.run([*COMMAND, "triage", tmp_path, "--jobs", "1", "-o", tmp_path / name], check=True)
    assert len(json.loads((tmp_path / "again.json").read_text())["jobs"]) == 1


def test_untangle_says_when_folded_messages_differ():
    log = "".join(
        f'Traceback (most recent call last):\n  File "a.py", line 1, in f\nKeyError: {key}\n' for key in range(3)
    )
    done = subprocess.run([*COMMAND, "untangle", "-"], input=log, capture_output=True, text=True, check=True)
    assert "the first of 3 different messages" in done.stdout
