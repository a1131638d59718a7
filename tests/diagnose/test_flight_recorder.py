"""NCCL's dumps are written here from PyTorch's source; Gloo's real ones are in tests/recordings/hangs."""

import pytest
from support.dumps import chain, done, entry, py_spy, recorders, summary
from support.job_logs import watchdog

import tracesift

WAITING = [*done(1, 8), entry(9, state="timed-out"), entry(10, state="scheduled")]
IN_FLIGHT = [*done(1, 8), entry(9, state="scheduled")]
GRID = {"0": range(4), "1": [0, 1], "2": [2, 3], "3": [0, 2], "4": [1, 3]}


def analyze(by_rank, groups=None, *others):
    return tracesift.analyze(*recorders(by_rank, groups), *others)


def test_the_rank_that_never_entered_is_named_with_the_collective_and_its_line():
    report = analyze({0: WAITING, 1: done(1, 8), 2: WAITING})
    assert summary(report) == ("hung", "rank-stuck", 1, "fit.py:61")
    incident = report.incidents[0]
    assert (incident.cause.confidence, incident.cause.frame_of) == ("high", "a rank that waited")
    assert incident.waits[0].detail == "for rank 1; collective 9 of the default group, [64] Float"


def test_rings_that_have_wrapped_at_different_places_are_compared_by_number():
    waiting = [*done(4000, 5000), entry(5001, state="timed-out")]
    assert summary(analyze({0: waiting, 1: waiting[600:], 2: done(3200, 5000)}))[:3] == ("hung", "rank-stuck", 2)


def test_a_group_whose_entries_have_all_left_a_ring_was_not_entered():
    waiting = [*done(1, 5), entry(2, group="1", state="timed-out")]
    report = analyze({0: waiting, 1: done(1, 5)}, {"0": [0, 1], "1": [0, 1]})
    assert summary(report)[:3] == ("hung", "rank-stuck", 1)


@pytest.mark.parametrize(
    ("odd", "case"),
    [({"operation": "broadcast", "line": 70}, "operations"), ({"size": 3, "line": 70}, "inputs")],
)
def test_the_minority_of_a_mismatch_is_named_at_its_own_line(odd, case):
    report = analyze({0: [*done(1, 8), entry(9, state="timed-out", **odd)], 1: WAITING, 2: WAITING})
    assert summary(report) == ("hung", "collective-mismatch", 0, "fit.py:70")
    assert (report.incidents[0].cause.details["case"], report.diagnosis.retry) == (case, "no")


def test_two_ranks_that_disagree_blame_neither():
    report = analyze({0: [*done(1, 8), entry(9, "broadcast", "timed-out")], 1: WAITING})
    assert summary(report)[:3] == ("hung", "collective-mismatch", None)


def test_a_mismatch_that_one_rank_finished_is_found_behind_its_later_wait():
    ahead = [*done(1, 8), entry(9, "broadcast", line=70), entry(10, state="timed-out")]
    assert summary(analyze({0: ahead, 1: WAITING, 2: WAITING})) == ("hung", "collective-mismatch", 0, "fit.py:70")


def test_all_to_all_may_have_different_sizes():
    by_rank = {rank: [entry(1, "all_to_all", size=10 + rank)] for rank in range(3)}
    assert summary(analyze(by_rank))[:2] == ("no-failure-found", None)


def test_the_chain_is_followed_across_groups():
    by_rank = {
        0: [entry(1, group="1"), entry(1, group="3", state="timed-out")],
        1: [entry(1, group="1"), entry(1, group="4", state="timed-out")],
        2: [entry(1, group="2", state="timed-out")],
        3: [],
    }
    by_rank = {rank: done(1, 1) + entries for rank, entries in by_rank.items()}
    report = analyze(by_rank, GRID)
    assert summary(report)[:3] == ("hung", "rank-stuck", 3)
    assert [who for who, _ in chain(report)] == ["rank 0", "rank 2", "rank 1", "rank 3"]


def test_groups_entered_in_opposite_orders_are_a_deadlock_once_one_timed_out():
    def job(state):
        first, second = entry(1, group="1", state=state), entry(1, group="2", state=state)
        return analyze({0: [first, second], 1: [second, first]}, {"1": [0, 1], "2": [0, 1]})

    assert summary(job("timed-out"))[:3] == ("hung", "collective-mismatch", None)
    assert job("timed-out").incidents[0].cause.details["case"] == "cycle"
    assert job("scheduled").diagnosis.outcome == "no-failure-found"


def test_a_receive_waits_for_its_peer_by_its_rank_in_the_group():
    stage = {"0": range(4), "1": [1, 3]}
    by_rank = {rank: done(1, 2) for rank in range(4)}
    by_rank[1] = [*done(1, 2), entry(1, "recv", "timed-out", group="1", peer="0<-1")]
    assert summary(analyze(by_rank, stage))[:3] == ("hung", "rank-stuck", 3)


def test_a_send_that_its_receive_has_met_is_in_flight():
    by_rank = {0: [entry(1, "send", "scheduled", peer="0->1")], 1: [entry(1, "recv", "scheduled", peer="1<-0")]}
    assert analyze(by_rank).diagnosis.outcome == "no-failure-found"


def test_one_missing_dump_is_blamed_and_many_are_asked_for():
    assert summary(analyze({0: WAITING, 1: WAITING, 3: WAITING}))[:3] == ("hung", "rank-stuck", 2)
    few = analyze({0: WAITING, 1: WAITING}, {"0": range(64)})
    assert summary(few)[:3] == ("hung", "collective-timeout", None)
    assert "ranks 2-63" in few.incidents[0].culprit.reason


def test_a_node_without_dumps_is_named_as_a_whole():
    report = analyze(dict.fromkeys(range(24), WAITING), {"0": range(32)})
    assert (report.diagnosis.rank, chain(report)[-1]) == (None, ("ranks 24-31", "wrote no dump"))


def test_a_rank_whose_dump_is_cut_off_is_not_missing():
    first, second, third = recorders(dict.fromkeys(range(3), WAITING))
    report = tracesift.analyze(first, second, tracesift.NamedInput(third.name, third.data[:-200]))
    assert summary(report)[1:3] == ("collective-timeout", None)


def test_ranks_that_all_entered_blame_nobody():
    report = analyze(dict.fromkeys(range(3), WAITING))
    assert summary(report)[:3] == ("hung", "collective-timeout", None)
    assert "all_reduce_perf" in report.diagnosis.next_steps[0].text
    assert analyze(dict.fromkeys(range(3), IN_FLIGHT)).diagnosis.outcome == "no-failure-found"


def test_dumps_from_different_moments_show_no_hang():
    assert summary(analyze({0: IN_FLIGHT, 1: IN_FLIGHT, 2: done(1, 6)}))[:3] == ("no-failure-found", None, None)


def test_a_second_set_of_dumps_settles_it():
    first = {0: IN_FLIGHT, 1: IN_FLIGHT, 2: done(1, 8)}
    assert analyze(first).diagnosis.confidence == "medium"
    assert analyze(first, None, *recorders(first, folder="later")).diagnosis.confidence == "high"
    later = {rank: [*done(1, 20), entry(21, state="scheduled")][: 20 if rank == 2 else 21] for rank in range(3)}
    assert analyze(first, None, *recorders(later, folder="later")).diagnosis.outcome == "no-failure-found"


def test_the_log_and_a_stack_add_the_timeout_and_the_line():
    log = tracesift.NamedInput("job.log", (watchdog(0, 9) + watchdog(2, 9)).encode())
    stack = tracesift.NamedInput("rank1.txt", py_spy(71, "upload (fit.py:20)", "fit (fit.py:58)").encode())
    report = analyze({0: WAITING, 1: done(1, 8), 2: WAITING}, None, log, stack)
    assert summary(report) == ("hung", "rank-stuck", 1, "fit.py:20")
    assert [one.standing for one in report.incidents[0].findings] == ["cause", "symptom"]
    assert "TRACE_BUFFER" not in " ".join(step.text for step in report.diagnosis.next_steps)
