"""The installed command and the Action's script, as a runner starts them."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
import yaml
from support.github_logs import OUT_OF_MEMORY, PLAIN_ERROR, fenced
from support.github_standin import APP_BOT, ISSUE, error

from tracesift.bot.posts import MARKER

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "docs/examples/tracesift.yml"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SIGNATURE = """\
format = 1
id = "unknown-species"
title = "A species is not in the field guide"
explanation = "The labels name a bird that the guide lacks."
fault = "data"
retry = "no"
sources = ["https://birds.example/guide"]
message = [{ text = "NoSuchSpecies" }]
advice = [{ kind = "fix", text = "Add it to the guide." }]
example = [{ log = "birds.NoSuchSpecies: wren" }]
near_miss = [{ log = "birds: wren" }]
"""


@pytest.fixture
def opened(github, workflow):
    github.body = fenced(OUT_OF_MEMORY)
    workflow("issues", github.event("issues", "opened"))


def test_an_opened_issue_is_answered_and_no_log_text_is_printed(github, opened, command):
    result = command()
    assert (result.returncode, result.stdout, result.stderr) == (0, "", f"{ISSUE}: posted\n")
    assert "cuda-out-of-memory" in github.comments_by()[0]


def test_two_workflow_runs_at_once_leave_one_comment(github, opened, command):
    github.fault("POST", "/comments$", Barrier(2, timeout=60).wait, times=2)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: command(), range(2)))
    assert [result.returncode for result in results] == [0, 0]
    assert len(github.comments) == 1


def test_a_null_body(github, workflow, command):
    workflow("issues", github.event("issues", "opened"))
    result = command()
    assert (result.returncode, result.stderr) == (0, f"{ISSUE}: nothing to say\n")


def test_an_ignored_event_sends_nothing(github, workflow, command):
    workflow("issues", github.event("issues", "labeled"))
    assert command().returncode == 0
    assert github.requests == []


def test_an_app_catches_up_on_an_issue(github, as_app, command):
    github.comment(fenced(OUT_OF_MEMORY))
    assert command("--issue", ISSUE).returncode == 0
    assert "cuda-out-of-memory" in github.comments_by(APP_BOT)[0]


def test_a_dry_run_prints_the_comment_and_changes_nothing(github, opened, command, sync):
    printed = command("--dry-run").stdout
    assert github.count("GET") == len(github.requests)
    sync()
    assert [printed.strip()] == github.comments_by()


def test_a_dry_run_needs_no_token(github, opened, command, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    assert command("--dry-run").stdout.startswith(MARKER)
    assert github.requests == []
    assert command("--dry-run", "--issue", ISSUE).stdout.startswith(MARKER)
    assert "needs GITHUB_TOKEN" in command().stderr


def test_a_dry_run_gives_the_runner_no_commands(opened, command, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    first, *_, last = command("--dry-run").stdout.splitlines()
    word = re.fullmatch(r"::stop-commands::(\w{32})", first)[1]
    assert last == f"::{word}::"


def assert_one_line_error(result, text):
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert text in line


def test_a_permission_error_names_the_permission(github, opened, command):
    github.fault("POST", "", lambda: error(403, "Resource not accessible by integration"))
    assert_one_line_error(command(), "issues: write")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((), "GITHUB_EVENT_PATH"),
        (("--issue", "12"), "OWNER/REPO#N"),
        (("--issue", "example-org/trainer#99"), "404"),
        (("--issue", ISSUE), "pull request"),
    ],
)
def test_misuse(github, command, arguments, text):
    github.pull_request = True
    assert_one_line_error(command(*arguments), text)


def test_without_the_extra_the_command_says_how_to_install_it(github):
    program = "import sys; sys.modules['httpx'] = None; from tracesift.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "bot"], capture_output=True, text=True)
    assert_one_line_error(result, "pip install '.[github]'")


def run_action_step(executable, folder, inputs):
    """Runs the Action's last script with its variables, as the runner would after the install step."""
    step = ACTION["runs"]["steps"][-1]
    values = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs
    variables = {name: values[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", text)[1]] for name, text in step["env"].items()}
    (folder / "tracesift/bin").mkdir(parents=True)
    (folder / "tracesift/bin/tracesift").symlink_to(executable)
    environment = os.environ | variables | {"RUNNER_TEMP": str(folder)}
    subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=environment, cwd=folder, check=True)


def test_the_action_with_its_defaults(github, opened, executable, tmp_path):
    run_action_step(executable, tmp_path, {"token": os.environ["GITHUB_TOKEN"]})
    assert "cuda-out-of-memory" in github.comments_by()[0]
    assert github.labels == []


def test_the_action_with_its_inputs(github, workflow, executable, tmp_path):
    (tmp_path / "our signatures").mkdir()
    (tmp_path / "our signatures/unknown-species.toml").write_text(SIGNATURE)
    github.body = fenced(PLAIN_ERROR)
    workflow("issues", github.event("issues", "opened"))
    inputs = {"signatures": "our signatures", "labels": "$(x) {id}", "min-confidence": "low"}
    run_action_step(executable, tmp_path, inputs | {"token": os.environ["GITHUB_TOKEN"]})
    assert "unknown-species" in github.comments_by()[0]
    assert github.labels == ["$(x) unknown-species"]


def test_no_expression_reaches_a_shell():
    scripts = [step for step in ACTION["runs"]["steps"] if "run" in step]
    assert len(scripts) == 2
    assert all(step["shell"] == "bash" and "${{" not in step["run"] for step in scripts)
    assert "github.event" not in (ROOT / "action.yml").read_text()


def test_the_actions_python_keeps_its_library_path():
    assert ACTION["runs"]["steps"][0]["with"].get("update-environment", True)


def test_the_manual_shows_the_ten_line_workflow():
    assert len(EXAMPLE.read_text().splitlines()) == 10
    assert EXAMPLE.read_text() in (ROOT / "docs/github-bot.md").read_text()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_example(tmp_path):
    # In a repository that holds the Action, actionlint checks action.yml and the inputs too.
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    shutil.copy(EXAMPLE, workflows)
    local = EXAMPLE.read_text().replace("OWNER/tracesift@main", "./")
    (workflows / "local.yml").write_text(local + "        with: {min-confidence: low, labels: a, signatures: b}\n")
    result = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
