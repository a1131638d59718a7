import pytest
from support.job_logs import LIB, LOOP, ON_LOCK, ON_PIPE, WAITING, bar, diagnose, frames, traceback, verdict, worker

import tracesift

IDLE = worker(1, *ON_LOCK) + worker(2, *ON_PIPE) + worker(3, *ON_LOCK)
COMPUTING = ("data.py", 9, "__getitem__", "x = x * weights")
STALLED = bar((10, "00:05"), (10, "04:10")) + "\n"
MOVING = bar((10, "00:05"), (11, "00:05")) + "\n"
SITE = f"{LIB}/site-packages"
CONSUMERS = {
    "current PyTorch": [
        (
            f"{SITE}/torch/utils/data/dataloader.py",
            1250,
            "_try_get_data",
            "data = self._data_queue.get(timeout=timeout)",
        ),
        (f"{LIB}/multiprocessing/queues.py", 113, "get", "if not self._poll(timeout):"),
        (f"{LIB}/selectors.py", 415, "select", "fd_event_list = self._selector.poll(timeout)"),
    ],
    "MXNet": [
        (f"{SITE}/mxnet/gluon/data/dataloader.py", 450, "__next__", "batch = pickle.loads(ret.get())"),
        (f"{LIB}/multiprocessing/pool.py", 765, "get", "self.wait(timeout)"),
        (f"{LIB}/threading.py", 327, "wait", "waiter.acquire()"),
    ],
    "Keras": [(f"{SITE}/keras/utils/data_utils.py", 600, "get", "inputs = self.queue.get(block=True).get()")],
    "Pool": [
        (f"{LIB}/multiprocessing/pool.py", 861, "next", "self._cond.wait(timeout)"),
        (f"{LIB}/threading.py", 327, "wait", "waiter.acquire()"),
    ],
    "futures": [
        (f"{LIB}/concurrent/futures/_base.py", 243, "as_completed", "waiter.event.wait(wait_timeout)"),
        (f"{LIB}/threading.py", 327, "wait", "waiter.acquire()"),
    ],
}


@pytest.mark.parametrize("name", CONSUMERS)
def test_each_framework_is_told_apart_by_its_workers(name):
    main = traceback("KeyboardInterrupt", *CONSUMERS[name])
    assert verdict(IDLE, main) == ("hung", "semaphore-deadlock")
    assert verdict(IDLE, worker(4, ("data.py", 5, "__getitem__", "with cache_lock:")), main) == ("hung", "worker-stuck")
    assert verdict(main) == ("interrupted", "consumer-waiting")
    assert verdict(worker(1, COMPUTING), worker(2, COMPUTING), main) == ("interrupted", None)


def test_idle_workers_are_no_alarm_while_the_main_process_computes():
    assert verdict("^C", IDLE, traceback("KeyboardInterrupt")) == ("interrupted", None)


def test_the_progress_bar_tells_a_stall_from_slow_loading():
    report = diagnose(STALLED, WAITING)
    assert (report.diagnosis.outcome, report.diagnosis.confidence, report.progress.stall_seconds) == (
        "hung",
        "medium",
        245,
    )
    assert verdict(MOVING, WAITING) == ("interrupted", None)
    assert verdict(MOVING, IDLE, WAITING) == ("interrupted", None)


def test_a_bar_that_was_never_closed_proves_nothing():
    assert verdict(MOVING.rstrip("\n"), "^C", IDLE, WAITING) == ("hung", "semaphore-deadlock")


def test_a_stall_makes_a_computing_worker_the_suspect():
    cause = diagnose(STALLED, IDLE, worker(4, COMPUTING), WAITING).incidents[0].cause
    assert (cause.id, cause.frame.file) == ("worker-stuck", "data.py")


def test_the_odd_process_out_leads_the_workers():
    stacks = diagnose(IDLE, WAITING).incidents[0].stacks
    assert [(stack.role, stack.count) for stack in stacks] == [("main", 1), ("worker", 1), ("worker", 2)]
    assert "holds the lock" in stacks[1].activity


def test_a_missing_holder_and_a_gap_in_numbering_are_pointed_out():
    remarks = " ".join(diagnose(worker(1, *ON_LOCK), worker(3, *ON_LOCK), WAITING).incidents[0].cause.remarks)
    assert "No holder" in remarks
    assert "numbering: 2." in remarks


def test_workers_that_are_announced_and_print_nothing_are_counted():
    cause = diagnose("^CProcess Process-1:\nProcess Process-2:\n", WAITING).incidents[0].cause
    assert (cause.id, cause.remarks) == ("consumer-waiting", ("2 workers announced, and none seen with a stack.",))


def test_a_stack_cut_off_on_its_way_to_the_queue_is_no_counterexample():
    assert verdict(WAITING, IDLE, worker(4, LOOP).removesuffix("KeyboardInterrupt\n"))[1] == "semaphore-deadlock"


def test_a_second_ctrl_c_during_clean_up_is_no_shutdown_hang():
    at_exit = (
        "^CException ignored in atexit callback: <function _exit_function at 0x7f00>\nTraceback (most recent call last):\n"
        + frames(
            (f"{LIB}/multiprocessing/util.py", 357, "_exit_function", "p.join()"),
            (f"{LIB}/multiprocessing/process.py", 149, "join", "res = self._popen.wait(timeout)"),
        )
    )
    assert verdict("^C", traceback("KeyboardInterrupt"), at_exit, "KeyboardInterrupt: \n") == ("interrupted", None)
    assert verdict(at_exit, "KeyboardInterrupt: \n") == ("hung", "worker-shutdown-hang")


def test_a_workers_own_error_explains_the_hang():
    crashed = worker(2, COMPUTING).replace("KeyboardInterrupt", "ValueError: bad sample")
    assert diagnose(crashed, "^C", worker(1, *ON_PIPE), WAITING).diagnosis.exception == "ValueError"


def test_idle_workers_without_the_main_stack_need_another_sign():
    assert verdict(IDLE) == ("interrupted", None)
    assert verdict(STALLED, IDLE) == ("hung", "semaphore-deadlock")
    described = diagnose("My training hangs after two epochs.\n", IDLE).diagnosis
    assert (described.id, described.confidence) == ("semaphore-deadlock", "low")


def test_a_stack_cut_off_before_its_interrupt_counts_when_its_author_says_so():
    cut = WAITING.removesuffix("KeyboardInterrupt\n")
    assert verdict(cut) == ("failed", None)
    assert verdict("This is where it stands when I press Ctrl-C:\n", cut)[1] == "consumer-waiting"


def test_a_native_dump_in_an_openmp_barrier():
    dump = "#0  0x00007f00aa01 in gomp_team_barrier_wait_end () from /lib/libgomp.so.1\n#1  0x00007f00aa02 in blur () from /lib/libpix.so\n"
    diagnosis = diagnose(dump).diagnosis
    assert (diagnosis.id, diagnosis.confidence) == ("worker-stuck", "low")
    assert diagnosis.title.startswith("Only a lead")


def test_workers_whose_first_frames_were_not_pasted():
    assert verdict(frames(*ON_LOCK), "KeyboardInterrupt\n", WAITING) == ("hung", "semaphore-deadlock")


def test_a_dump_of_no_known_shape_is_still_shown():
    text = tracesift.render(
        diagnose('Thread 77 (idle): "MainThread"\n    save_state (fit.py:40)\n    <module> (fit.py:9)\n')
    )
    assert "fit.py:40 in save_state" in text and "second dump" in text


def test_faulthandlers_timer_shows_a_stall():
    dump = (
        "Timeout (0:05:00)!\nThread 0x00007f10a0c01740 (most recent call first):\n"
        f'  File "{LIB}/queue.py", line 171 in get\n  File "fit.py", line 9 in <module>\n'
    )
    report = diagnose(dump)
    assert (report.diagnosis.outcome, report.diagnosis.id) == ("hung", "consumer-waiting")
    assert report.progress.stall_seconds == 300


def test_the_call_stack_under_a_logging_error_is_no_dump():
    report = diagnose(
        "--- Logging error ---\nTraceback (most recent call last):\n",
        frames((f"{LIB}/logging/__init__.py", 377, "getMessage", "msg = msg % self.args")),
        "TypeError: not all arguments converted during string formatting\nCall stack:\n",
        frames(("fit.py", 9, "<module>", "log.info('size', size)")),
        "Message: 'size'\nArguments: (4,)\n",
    )
    assert (report.diagnosis.title, report.incidents[0].remarks) == ("Nothing in this log shows a failure", ())


def test_dumps_that_were_written_into_each_other_are_said_to_be_unreadable():
    report = diagnose(
        "Current thread 0xThread 0x00007f10aa00007f20bb (most recent call first):\n (most recent call first):\n",
        '  File   File ""/srv/fit.py/srv/data.py"", line , line 4012 in  in fitload\n\n',
        '  File "/srv/fit.py"  File , line "90/srv/data.py in "<module>\n, line 7 in read\n',
    )
    assert "too mixed up" in report.diagnosis.title and len(report.incidents[0].unplaced) == 3


def test_idle_workers_do_not_speak_for_those_that_a_pool_ended_before_they_printed():
    waiting = traceback(
        "KeyboardInterrupt", (f"{LIB}/multiprocessing/pool.py", 861, "next", "self._cond.wait(timeout)")
    )
    idle = worker(1, *ON_PIPE, name="ForkPoolWorker")
    titles = [diagnose(other, idle, waiting).diagnosis.title for other in ("", "Process ForkPoolWorker-2:\n")]
    assert ["could be read" in title for title in titles] == [False, True]


def test_an_executors_busy_workers_print_nothing_so_its_idle_ones_show_no_hang():
    loop = (f"{LIB}/concurrent/futures/process.py", 249, "_process_worker", "call_item = call_queue.get(block=True)")
    idle = worker(1, loop, *ON_LOCK[1:]) + worker(3, loop, *ON_PIPE[1:])
    waiting = traceback("KeyboardInterrupt", *CONSUMERS["futures"])
    closing = (f"{LIB}/concurrent/futures/process.py", 825, "shutdown", "self._executor_manager_thread.join()")
    assert verdict(idle, waiting) == ("interrupted", "consumer-waiting")
    assert verdict(idle, traceback("KeyboardInterrupt", closing)) == ("interrupted", None)
    assert verdict(STALLED, idle, waiting) == ("hung", "consumer-waiting")


@pytest.mark.parametrize(
    ("frame", "says"),
    [
        (
            (f"{SITE}/ray/_private/worker.py", 2800, "get", "values = worker.get_objects(refs)"),
            "waits for a Ray task or actor",
        ),
        ((f"{SITE}/zmq/sugar/poll.py", 106, "zmq_poll", "rc = wait(self.sockets)"), "waits for a pipe or a socket"),
    ],
)
def test_a_wait_for_another_process_is_not_called_work(frame, says):
    assert diagnose(traceback("KeyboardInterrupt", frame)).incidents[0].stacks[0].activity == says
