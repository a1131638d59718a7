"""Processes that die together write their last lines into each other."""

import pytest
from support.job_logs import diagnose, verdict

FATAL = "Fatal Python error: "
THROW, WHAT = "terminate called after throwing an instance of '", "  what():  "
DUMP = 'Current thread 0x00007f03a1da059d (most recent call first):\n  File "/work/fit.py", line 9 in <module>\n'


def findings(*pieces):
    return diagnose(*pieces).incidents[0].findings


@pytest.mark.parametrize(
    "line",
    [f"{FATAL}Aborted{FATAL}Aborted", f"{FATAL}{FATAL}AbortedAborted", f"{FATAL}{FATAL}Aborted\n\n{FATAL}"],
)
def test_ranks_that_abort_together_have_failed(line):
    assert verdict(f"{line}\n\n\n\nCurrent thread 0x{DUMP}{DUMP}") == ("failed", "process-aborted")


def test_a_heading_inside_another_ranks_dump_is_no_second_failure():
    torn = f'  File "{FATAL}/work/fit.py", line 9 in <module>\n'
    assert [one.id for one in findings(f"{FATAL}Segmentation fault\n\n{DUMP}{torn}")] == ["segmentation-fault"]


@pytest.mark.parametrize(
    "text",
    [
        f"{THROW}{THROW}plan::Staleplan::Stale'\n'\n{WHAT}{WHAT}the plan is stalethe plan is stale\n",
        f"{THROW}plan::Stale{THROW}plan::Stale'\n{WHAT}the plan is stale'\n{WHAT}the plan is stale\n",
        f"{THROW}plan::Stale{THROW}'\n{WHAT}plan::Stale'\n{WHAT}the plan is stale\nthe plan is stale\n",
    ],
)
def test_a_native_exception_is_quoted_once(text):
    assert [one.title for one in findings(text)] == ["Uncaught C++ exception plan::Stale: the plan is stale"]


def test_different_messages_on_one_line_are_all_kept():
    text = f"{THROW}{THROW}plan::Stale'\n{WHAT}shard 1 is stale{WHAT}shard 2 is stale\n"
    assert findings(text)[0].title.endswith("shard 1 is stale shard 2 is stale")


@pytest.mark.parametrize(
    "line", ["SyntaxErrorSyntaxError: : invalid syntaxinvalid syntax", "^SyntaxError: invalid syntaxinvalid syntax"]
)
def test_a_script_that_no_rank_could_compile(line):
    cause = findings('  File "/work/fit.py", line 12\n    def f(:\n          ^\n' * 2, line + "\n")[0]
    assert (cause.id, cause.message) == ("syntax-error", "invalid syntax")
