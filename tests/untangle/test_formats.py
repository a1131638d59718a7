from textwrap import dedent

import pytest
from support.shuffle import IDLE, MAIN, found, lines_of, wanted, writes_of

from tracesift import analyze_text
from tracesift.model.log import Writer
from tracesift.parse.python import LITERALS, parse

TOP = 'Traceback (most recent call last):\n  File "fit.py", line 8, in <module>\n    fit(plan)\n'
INNER = 'Traceback (most recent call last):\n  File "sets.py", line 3, in load\n    return rows[key]\nKeyError: 17\n'


def read(text):
    return parse(lines_of(dedent(text).lstrip("\n")))


def rest(parsed):
    return [line.text for line in parsed.rest if line.text.strip()]


def test_a_plain_traceback():
    parsed = read(f"step 4\n{TOP}    ^^^^^^^^^\nValueError: bad plan\nstep 5\n")
    (stack,) = parsed.stacks
    assert stack.frames[0][:4] == ("fit.py", 8, "<module>", "fit(plan)")
    assert (stack.exception, stack.message, stack.message_line.number) == ("ValueError", "bad plan", 6)
    assert (stack.integrity, stack.role, stack.fate, stack.process) == ("whole", "main", "final", 1)
    assert [line.number for line in stack.lines] == [2, 3, 4, 5, 6]
    assert rest(parsed) == ["step 4", "step 5"]


@pytest.mark.parametrize(
    "last",
    ["queue.Empty", "StopIteration", "bdb.BdbQuit", "Empty", "socket.timeout: timed out", "error: bad format",
     "Exception", "fit.<locals>.Stalled: 3 s", "ray.exceptions.RayTaskError(KeyError): 4", "Überlauf: zu groß"],
)  # fmt: skip
def test_exception_types(last):
    assert read(TOP + last).stacks[0].exception == last.partition(":")[0]


@pytest.mark.parametrize(
    "chatter", ["Epoch: 4", "Saving: 40%", "WARNING: slow", "model.pt", "done(3)", "cfg.ROOT_DIR: fit"]
)
def test_chatter_before_the_exception_is_not_the_exception(chatter):
    parsed = read(f"{TOP}{chatter}\nKeyError: 3\n")
    assert (parsed.stacks[0].exception, rest(parsed)) == ("KeyError", [chatter])


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        (
            "RuntimeError: cannot load:\n\tmissing key a\n\tmissing key b",
            "cannot load:\n\tmissing key a\n\tmissing key b",
        ),
        ("AssertionError: \nshapes differ", "shapes differ"),
        ("RuntimeError: lost\nTry a smaller batch.", "lost\nTry a smaller batch."),
        ("RuntimeError: lost\nAny idea why?", "lost"),
        ("RuntimeError: lost\nsrun: error: n4: task 0: Exited.", "lost"),
        ("KeyboardInterrupt\nStopped by hand.", ""),
        ("RuntimeError: lost\nRerun with CUDA_LAUNCH_BLOCKING=1", "lost\nRerun with CUDA_LAUNCH_BLOCKING=1"),
        ("RuntimeError: lost\nEND fold 3 (rc=1)", "lost"),
        ("RuntimeError: lost\nRemoving the scratch folder...", "lost"),
        ("ZeroDivisionError: division by zero\nDone.", "division by zero"),
        ("OSError: [Errno 5] Input/output error\nDone.", "[Errno 5] Input/output error"),
    ],
)
def test_messages_of_several_lines(printed, message):
    parsed = read(TOP + printed)
    assert parsed.stacks[0].message == message
    assert rest(parsed) == printed.splitlines()[1:]


def test_a_slower_processs_notice_is_no_part_of_a_message():
    notice = "The old flag is going away. Use --report instead.\n"
    assert read(f"{notice}{TOP}ValueError: bad plan\n{notice}").stacks[0].message == "bad plan"


def test_a_message_that_was_logged_first_keeps_its_later_lines():
    message = "the plan names no shard\nList one under `shards`."
    assert read(f"gave up: {message}\n{TOP}ValueError: {message}\n").stacks[0].message == message


def test_a_message_is_bounded():
    assert len(read(TOP + "ValueError: rows:\n" + "  row\n" * 5000).stacks[0].message) < 1000


def test_source_of_several_lines_and_frames_without_source():
    parsed = read("""
        Traceback (most recent call last):
          File "<string>", line 1, in <module>
          File "C:\\Users\\Zoë\\训练\\fit.py", line 4, in fit
            loss = score(
                batch,
            ...<3 lines>...
                Weights,
            )
          File "fast/ops.pyx", line 88, in fast.ops.Scorer.score
        ValueError: empty
    """)
    assert [(frame.function, frame.code) for frame in parsed.stacks[0].frames] == [
        ("<module>", None),
        ("fit", "loss = score("),
        ("fast.ops.Scorer.score", None),
    ]
    assert (parsed.stacks[0].integrity, rest(parsed)) == ("whole", [])


@pytest.mark.parametrize("head", ["", TOP])
def test_syntax_errors(head):
    (stack,) = read(head + '  File "net.py", line 2\n    def f(:\n          ^\nSyntaxError: invalid syntax').stacks
    assert (stack.frames[-1][:4], stack.integrity) == (("net.py", 2, "", "def f(:"), "whole")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "^C^C" + text,
        lambda text: text.replace("\n", "\n\n"),
        lambda text: "\n".join(row.strip() for row in text.splitlines()),
        lambda text: "\n\n".join(row.strip() for row in text.splitlines()),
        lambda text: text.replace("<module>", ""),
        lambda text: "    " + text.replace("\n", "\n    "),
        lambda text: text.replace("\nKeyb", "\n^CKeyb"),
        lambda text: text.replace("\n    ", " "),
    ],
)
def test_damage_from_pasting(damage):
    parsed = parse(lines_of(damage("".join(writes_of(MAIN, "whole")))))
    assert found(parsed) == wanted([MAIN])
    assert [frame.code for frame in parsed.stacks[0].frames] == [frame[3] for frame in MAIN.frames]
    assert (parsed.stacks[0].integrity, rest(parsed)) == ("whole", [])


def test_a_progress_bar_in_front_of_the_header():
    parsed = read(" 40%|####   | 4/10" + TOP + "KeyError: 1")
    assert (parsed.stacks[0].integrity, rest(parsed)) == ("whole", ["40%|####   | 4/10"])


@pytest.mark.parametrize(
    ("text", "exception"),
    [(TOP, None), (TOP.partition("\n")[2] + "KeyError: 1", "KeyError"), (TOP + "...\nKeyError: 1", "KeyError")],
)
def test_cut_off_tracebacks(text, exception):
    assert [(stack.integrity, stack.exception) for stack in read(text).stacks] == [("cut-off", exception)]


def test_a_cut_off_traceback_does_not_take_from_the_next():
    assert [(len(s.frames), s.exception) for s in read(TOP + TOP + "KeyError: 3").stacks] == [
        (1, None),
        (1, "KeyError"),
    ]


def test_a_cut_off_traceback_does_not_take_a_distant_exception():
    parsed = read(TOP + "step\n" * 50 + "ValueError: elsewhere")
    assert (parsed.stacks[0].exception, rest(parsed)[-1]) == (None, "ValueError: elsewhere")


def test_headers_and_exceptions_alone_are_no_stacks():
    parsed = read("Process Process-1:\nProcess list:\nTraceback (most recent call last):\nValueError: alone")
    assert (parsed.stacks, [item.name for item in parsed.announced]) == ([], ["Process-1"])
    assert rest(parsed) == ["Process list:", "ValueError: alone"]


def test_a_name_is_proven_only_when_no_other_is_waiting():
    trace = "".join(writes_of(IDLE, "whole"))
    first, second = read(f"Process a-1:\n{trace}Process a-2:\nProcess a-3:\n{trace}").stacks
    assert (first.names, first.names_proven) == (("a-1",), True)
    assert (second.names, second.names_proven) == (("a-2", "a-3"), False)


def test_repeated_lines_and_their_writer():
    writer = Writer("r3", rank=3)
    (stack,) = parse([line._replace(repeats=5, writer=writer) for line in lines_of(INNER)]).stacks
    assert (stack.count, stack.writers) == (5, (writer,))


@pytest.mark.parametrize(
    ("wrapper", "origin"),
    [
        ("KeyError: Caught KeyError in DataLoader worker process 3.\nOriginal ", "DataLoader worker 3"),
        ("KeyError: Caught KeyError in replica 1 on device 1.\nOriginal ", "replica 1 on device 1"),
        ("KeyError: Caught KeyError in pin memory thread for device 0.\nOriginal ", "pin memory thread for device 0"),
        ("spawn.ProcessRaisedException: \n\n-- Process 2 terminated with the following error:\n", "process 2"),
        ("KeyError: ", "another process"),
    ],
)
def test_relays(wrapper, origin):
    outer, inner = read(TOP + wrapper + INNER).stacks
    assert (outer.fate, inner.fate, inner.origin, inner.exception) == ("relay", "final", origin, "KeyError")
    assert (outer.process, outer.integrity, inner.integrity) == (inner.process, "whole", "whole")
    assert inner.ranks == ((2,) if origin == "process 2" else ())


def test_a_relay_within_a_relay_keeps_the_rank():
    spawn = "ProcessRaisedException: \n\n-- Process 1 terminated with the following error:\n"
    loader = "KeyError: Caught KeyError in DataLoader worker process 0.\nOriginal "
    stacks = read(TOP + spawn + TOP + loader + INNER).stacks
    assert [(stack.fate, stack.ranks) for stack in stacks] == [("relay", ()), ("relay", (1,)), ("final", (1,))]


def test_a_relayed_chain_whose_first_link_has_no_frames_keeps_the_rank():
    spawn = "ProcessRaisedException: \n\n-- Process 3 terminated with the following error:\nOSError: [Errno 5] Failed\n"
    link = "\nDuring handling of the above exception, another exception occurred:\n\n"
    stacks = read(TOP + spawn + link + INNER).stacks
    assert [(stack.fate, stack.ranks) for stack in stacks] == [("relay", ()), ("final", (3,))]


def test_a_relay_whose_inner_trace_is_cut_off_stays_final():
    outer, inner = read(TOP + "KeyError: Caught KeyError in DataLoader worker process 3.\nOriginal " + TOP).stacks
    assert (outer.fate, inner.integrity) == ("final", "cut-off")


def test_a_key_error_that_quotes_a_traceback_on_one_line():
    stacks = analyze_text(TOP + "KeyError: " + repr(INNER)).incidents[0].stacks
    assert {stack.fate: stack.frames[0][:4] for stack in stacks} == {
        "relay": ("fit.py", 8, "<module>", "fit(plan)"),
        "final": ("sets.py", 3, "load", "return rows[key]"),
    }


def test_ray_task_errors():
    wrapper = "ray.exceptions.RayTaskError(KeyError): ray::Scorer.load() (pid=412, ip=10.1.0.7, repr=<Scorer>)\n"
    outer, inner = read(TOP + wrapper + INNER.partition("\n")[2]).stacks
    assert (outer.fate, inner.integrity, inner.origin) == ("relay", "whole", "ray::Scorer.load (pid=412, ip=10.1.0.7)")


def test_torchrun_summary():
    entry = (
        "[0]:\n  host      : n4\n  rank      : 5 (local_rank: 1)\n  exitcode  : 1 (pid: 771)\n  error_file: /e.json\n"
    )
    parsed = read(TOP + "ChildFailedError: \n======\n" + entry + "  traceback : " + INNER.replace("\n", "\n  "))
    inner = parsed.stacks[1]
    assert (inner.origin, inner.exception, inner.integrity) == ("torchrun summary", "KeyError", "whole")
    assert inner.writers == (Writer(rank=5, local_rank=1, host="n4", pid=771),)
    assert set(entry.splitlines()) <= set(rest(parsed))


def test_anomaly_modes_forward_trace_is_a_snapshot():
    warning = (
        "graph.py:9: UserWarning: Error detected in MulBackward0. Traceback of forward call that caused the error:\n"
    )
    parsed = read(warning + TOP.partition("\n")[2] + " (Triggered internally at a.cpp:1.)\n" + INNER)
    assert [(s.fate, s.exception, s.integrity) for s in parsed.stacks] == [
        ("snapshot", None, "whole"),
        ("final", "KeyError", "whole"),
    ]


def test_torchscript_frames_are_a_snapshot():
    parsed = read(
        TOP + "RuntimeError: The following operation failed in the TorchScript interpreter.\n"
        'Traceback of TorchScript (most recent call last):\n  File "net.py", line 7, in gate\n'
        "def gate(a, b):\n    return a @ b\n           ~~~~~ <--- HERE\nRuntimeError: sizes differ\n"
    )
    outer, script = parsed.stacks
    assert (outer.fate, script.fate, script.exception, script.frames[0].code) == (
        "final",
        "snapshot",
        None,
        "return a @ b",
    )
    assert outer.message.endswith("RuntimeError: sizes differ")


@pytest.mark.parametrize(
    "intro", ["Original stack trace for 'add':", "Detected at node 'add' defined at (most recent call last):"]
)
def test_tensorflow_frames_are_a_snapshot(intro):
    frames = '    File "net.py", line 7, in build\n      y = a + b\n'
    parsed = read(f"{TOP}errors.InvalidArgumentError: Graph execution error:\n\n{intro}\n{frames}Node: 'add'\n")
    assert [(s.fate, s.exception) for s in parsed.stacks] == [
        ("final", "errors.InvalidArgumentError"),
        ("snapshot", None),
    ]


@pytest.mark.parametrize("filler", ['File "', "a.", "^ ", "KeyError", "(", "    x", 'File "a", line 1, in f '])
def test_overlong_lines_inside_a_shuffle(filler):
    parsed = parse(lines_of(TOP + TOP + filler * 3000 + "\n\nKeyError: 1\nKeyError: 2\n"))
    assert sum(frame.file == "fit.py" for stack in parsed.stacks for frame in stack.frames) == 2


def test_literals_find_tracebacks_and_not_progress():
    assert any(literal.lower() in TOP.lower() for literal in LITERALS)
    assert not any(literal.lower() in "process 3 read file a.tar: step 9 loss 0.4 error 0.1" for literal in LITERALS)
