import pytest
from support.job_logs import LOST_PEER, ON_PIPE, OOM, WAITING, diagnose, steps, torchrun, traceback, verdict, worker

import tracesift

HANG = "^C" + worker(1, *ON_PIPE) + WAITING


def ids(*pieces):
    return [incident.cause and incident.cause.id for incident in diagnose(*pieces).incidents]


@pytest.mark.parametrize(
    "between",
    [
        "dev@box:~/fit$ python fit.py --batch 8\n",
        "(env) C:\\fit>python fit.py\n",
        "CUDA_VISIBLE_DEVICES=1 ./fit.sh\n",
        "\n[second-author]\n\n",
        "With a smaller batch I get this instead:\n",
        "In [4]:\n",
        "loading the config\nbuilding the model\n",
    ],
)
def test_a_sign_of_a_new_run_starts_an_incident(between):
    disk = "OSError: [Errno 28] No space left on device"
    assert ids(traceback(OOM), between, traceback(disk)) == ["cuda-out-of-memory", "disk-full"]


def test_one_incident_never_explains_another():
    assert ids(traceback(OOM), "$ python fit.py\n", traceback(LOST_PEER)) == [
        "cuda-out-of-memory",
        "peer-connection-lost",
    ]


def test_a_remark_between_two_parts_of_one_log_does_not_split_it():
    remark = "and further down I see:\n"
    assert ids(traceback(OOM, rank=1), remark, traceback(LOST_PEER, rank=0)) == ["cuda-out-of-memory"]
    assert ids(traceback(OOM), remark, torchrun([1, -15], blamed=0)) == ["cuda-out-of-memory"]


def test_a_command_that_only_looks_belongs_to_the_run():
    kernel = "[81.5] Out of memory: Killed process 77 (python) total-vm:900kB, anon-rss:800kB, file-rss:0kB\n"
    assert ids("Killed\n", "dev@box:~$ dmesg | tail\n", kernel) == ["host-out-of-memory"]


def test_each_ctrl_c_is_a_run_and_repeats_are_marked():
    report = diagnose(steps(1, 3), HANG, steps(1, 3), HANG, steps(1, 3), HANG)
    assert [(incident.outcome, incident.same_as) for incident in report.incidents] == [
        ("hung", None),
        ("hung", 0),
        ("hung", 0),
    ]
    assert report.diagnosis.incident == 2


def test_of_attempts_the_last_leads():
    command = "$ python fit.py\n"
    assert verdict(traceback(OOM), command, steps(1, 9), traceback("KeyboardInterrupt")) == ("interrupted", None)
    assert verdict(traceback(OOM), command, HANG)[1] == "semaphore-deadlock"
    report = diagnose(traceback(OOM), command, traceback("KeyError: 3"))
    assert (report.diagnosis.exception, report.relation, report.summary) == (
        "KeyError",
        "attempts",
        "2 of 2 attempts failed",
    )


def test_a_command_that_shows_nothing_is_no_attempt():
    assert verdict(traceback(OOM), "$ python -m pip list\nnumpy 2.1.0\n")[1] == "cuda-out-of-memory"


def test_in_a_discussion_the_commonest_failure_leads():
    posts = (traceback(OOM), traceback(OOM), traceback("OSError: [Errno 28] No space left on device"))
    report = diagnose(*(f"[author{number}]\n{post}" for number, post in enumerate(posts)))
    assert (report.diagnosis.id, report.diagnosis.incident, report.summary) == (
        "cuda-out-of-memory",
        1,
        "2 distinct failures",
    )


def test_of_trials_the_first_that_failed_leads():
    trials = (steps(1, 5), traceback(OOM), steps(1, 5))
    report = diagnose(*(f"=== trial {number} ===\n{trial}" for number, trial in enumerate(trials, 1)))
    assert (report.diagnosis.id, report.summary) == ("cuda-out-of-memory", "1 of 3 trials failed")
    assert [incident.label for incident in report.incidents] == ["trial 1", "trial 2", "trial 3"]


def test_words_count_only_without_program_output_and_at_low_confidence():
    words = "I think my job dies of CUDA out of memory every night.\n"
    cause = diagnose(words).incidents[0].cause
    assert (cause.id, cause.confidence, cause.described) == ("cuda-out-of-memory", "low", True)
    assert ids(words, traceback("KeyError: 3")) == [None]


def test_a_message_quoted_in_a_sentence_is_more_than_words():
    cause = (
        diagnose("After an hour I get `RuntimeError: CUDA error: misaligned address` and that is all.\n")
        .incidents[0]
        .cause
    )
    assert (cause.id, cause.confidence, cause.described) == ("cuda-misaligned-address", "medium", False)


def test_empty_and_healthy_input_are_answers():
    assert diagnose("").diagnosis[:2] == ("no-failure-found", "There is no log here to judge")
    healthy = diagnose(steps(1, 9), "Saving model to out/last.ckpt\n")
    assert (healthy.incidents, healthy.progress.last_step, healthy.progress.checkpoint) == (
        (),
        "epoch 1, step 9",
        "out/last.ckpt",
    )


def test_limits_shorten_the_report_and_say_so():
    runs = "".join(f"$ python fit.py\n{traceback(f'KeyError: {name}')}" for name in "abc")
    report = tracesift.analyze_text(runs + "$ python fit.py\n" + traceback(OOM), limits=tracesift.Limits(incidents=2))
    assert (len(report.incidents), report.diagnosis.id) == (2, "cuda-out-of-memory")
    assert "4 incidents were found" in report.notes[0]
    report = tracesift.analyze_text(HANG, limits=tracesift.Limits(stacks=1))
    assert (len(report.incidents[0].stacks), report.diagnosis.id) == (1, "semaphore-deadlock")
    assert "Left out 1 distinct stack" in report.notes[0]


def test_in_a_discussion_a_failure_counts_those_that_it_explains():
    donkey, index = "FATAL THREAD PANIC: (write) not enough memory\n", traceback("KeyError: 3")
    posts = (donkey, "PANIC: unprotected error in call to Lua API (not enough memory)\n", traceback(OOM), index)
    assert verdict(*(f"[author{number}]\n{post}" for number, post in enumerate(posts)))[1] == "donkey-out-of-memory"
