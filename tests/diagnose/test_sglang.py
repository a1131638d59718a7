"""SGLang's schedulers log their deaths, and the server then kills itself."""

from support.job_logs import LOST_PEER, OOM, diagnose, verdict

ENDING = "[2031-03-09 07:01:03] Received sigquit from a child process. It usually means the child failed.\nKilled\n"


def death(rank, error):
    return (
        f"[2031-03-09 07:01:02 TP{rank}] Scheduler hit an exception: Traceback (most recent call last):\n"
        '  File "/env/site-packages/sglang/srt/managers/scheduler.py", line 20, in run_scheduler_process\n'
        f"    scheduler.event_loop_normal()\n{error}\n\n"
    )


def test_the_first_schedulers_error_leads_and_each_peer_counts():
    report = diagnose(death(2, OOM), *(death(rank, LOST_PEER) for rank in (0, 1, 3)), ENDING)
    assert (report.diagnosis.id, report.diagnosis.rank) == ("cuda-out-of-memory", 2)
    ranks = {finding.id: list(finding.ranks) for finding in report.incidents[0].findings}
    assert ranks["peer-connection-lost"] == [0, 1, 3]
    assert "process-killed" not in ranks


def test_an_unknown_error_leads_too():
    assert diagnose(death(1, "KeyError: 3"), death(0, LOST_PEER), ENDING).diagnosis.title == "KeyError: 3"


def test_the_servers_own_kill_is_no_cause_but_a_schedulers_is():
    killed = "Subprocess scheduler_1 (pid=313) crashed with exit code -9. Triggering SIGQUIT for cleanup...\n"
    assert verdict(ENDING) == ("failed", "engine-dead")
    late = "Collecting a dump\n" * 12 + "kill_process_tree called: parent_pid=81, include_parent=True, pid=81\nKilled\n"
    assert verdict(ENDING.removesuffix("Killed\n"), late) == ("failed", "engine-dead")
    assert verdict(killed, ENDING) == ("failed", "process-killed")
