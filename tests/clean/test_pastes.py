import html
import json

import pytest
from support.cleaning import LUA_TRACE, PYTHON_TRACE, clean, texts
from support.reading import read
from support.rewrites import REWRITES

from tracesift import analyze_text

AROUND = ("My run stops", "What should I try", "Log", '  "output":', '"output":')


@pytest.mark.parametrize("trace", [PYTHON_TRACE, LUA_TRACE], ids=["python", "lua"])
@pytest.mark.parametrize("form", REWRITES)
def test_every_form_gives_the_same_text(form, trace):
    kept = [text for text in texts(REWRITES[form](trace)) if text and not text.startswith(AROUND)]
    assert kept == trace.splitlines()


def test_a_fence_marks_its_lines_and_keeps_the_numbers():
    lines = clean("Look:\n```text\nKilled\n```\nWhy?")
    assert [(line.number, line.text, line.fenced) for line in lines] == [
        (1, "Look:", False),
        (2, "", False),
        (3, "Killed", True),
        (4, "", False),
        (5, "Why?", False),
    ]


def test_a_joined_line_has_its_first_pieces_number():
    lines = clean(REWRITES["wrapped-at-80"](PYTHON_TRACE))
    assert [line.number for line in lines] == [1, 2, 3, 4, 5, 6, 8, 9, 10, 11]


def test_a_wrapped_message_is_joined():
    message = "RuntimeError: CUDA out of memory. Tried to allocate 96.00 MiB (GPU 0; 7.79 GiB total capacity; 6.51 GiB already allocated; 41.19 MiB free; 6.62 GiB reserved in total by PyTorch)"
    assert texts(REWRITES["wrapped-at-80"](message)) == [message]


@pytest.mark.parametrize(
    ("pasted", "read"),
    [
        ("_OSError: disk full_", "OSError: disk full"),
        ("Assertion **`x > 0` failed**.", "Assertion `x > 0` failed."),
        ("`OSError: disk full`", "OSError: disk full"),
        ("OSError: use the \\'spawn\\' method", "OSError: use the 'spawn' method"),
        ('  File "/a/b/**init**.py", line 3, in **iter**', '  File "/a/b/__init__.py", line 3, in __iter__'),
        ('  File "/a/shards.py", line 3, in getitem', '  File "/a/shards.py", line 3, in __getitem__'),
    ],
)
def test_markdown_damage_is_undone(pasted, read):
    assert texts(pasted) == [read]


@pytest.mark.parametrize(
    "text",
    [
        "x\n    y = f(**a, **b) + x**2 + z**3",
        "*** JOB 12 CANCELLED ***",
        "** validation done **",
        "I saw `OSError` and then `[rank0]: Killed` again",
        '  File "/a/keras/layers/core.py", line 3, in call',
        '  File "/a/site-packages/torch/nn/init.py", line 3, in init',
        '  File "C:\\envs\\torch\\_utils.py", line 3, in reraise',
        '  File "a.py", line 3\n    print "x"\nSyntaxError: invalid syntax',
        "| GPU  Name | Bus-Id |\n|   0  A100 | 3B:00  |",
        "│ /a/fit.py:4 in main │\n│ ❱ 4 │ run() │",
        "ValueError: <code object f> is not a <b> & never was",
        ">>> import torch",
        "one\n\ntwo\n\nthree\n\nfour\n\nfive",
        "    return a[b]\n~~~\nIndexError: x",
    ],
)
def test_look_alikes_stay(text):
    assert texts(text) == text.split("\n")


def test_lines_of_one_width_are_not_a_wrap():
    log = [f"step {step:04} loss 0.{step:04} accuracy 0.9000 rate 0.0010 shard train-{step:019}" for step in range(9)]
    assert texts("\n".join([*log, "done"])) == [*log, "done"]


HEAD = ["Traceback (most recent call last):", '  File "/srv/fit.py", line 9, in <module>', "    main()"]
OWN_TEXT = [
    ("tag = TAGS[name]", "KeyError: '<br>'"),
    ("label = LABELS[text]", "KeyError: 'Great movie.<br /><br />Loved it'"),
    ('check("<b>bold</b> <p>text</p>")', "ValueError: <p>unknown</p> tag <b>x</b> before <br> or <pre>"),
    ('text.replace("&lt;", "<").replace("&amp;", "&")', "KeyError: '&quot;&nbsp;&lt;unk&gt;'"),
    ("raise ValueError(answer)", "ValueError: expected **Answer:** or **Error** in the reply"),
    (r'name = name.replace("_", "\_\_") + "\."', r"ValueError: bad escape in top\_k\_ACC \[x\]"),
    ("print(“hello”)", "SyntaxError: invalid character '“' (U+201C)"),
    ("raise ValueError(word)", "ValueError: unknown word “naïve” or ‘so’"),
    (r'print("\033[31m" + level + "\033[0m")', r"KeyError: '\x1b[1mINFO\x1b[0m'"),
    ("raise ValueError(reply)", "ValueError: the reply does not end in ```"),
]


def trace(code, message):
    return "\n".join([*HEAD, '  File "/srv/data.py", line 4, in getitem', f"    {code}", message]) + "\n"


@pytest.mark.parametrize(("code", "message"), OWN_TEXT)
def test_a_plain_log_keeps_its_own_markup(code, message):
    log = "step 1\n> building the model\n**Sample 1** is <b>fine</b> &amp; short<br>\n" + trace(code, message)
    assert texts(log) == log.splitlines()
    assert analyze_text(log).incidents[0].stacks[0].message == message.partition(": ")[2]


@pytest.mark.parametrize("form", ["fence", "details", "entities", "line-break-tags", "quoted", "torchrun-tee"])
@pytest.mark.parametrize(("code", "message"), OWN_TEXT[:5])
def test_a_paste_loses_only_its_wrapping(code, message, form):
    log = trace(code, message)
    assert [text for text in texts(REWRITES[form](log)) if text and not text.startswith(AROUND)] == log.splitlines()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda log: f"<details><summary><b>Log</b></summary>\n\n```\n{log}```\n</details>",
        lambda log: f"<pre><code>{log}</code></pre>",
        lambda log: log.replace("\n", "<br>\n"),
        lambda log: log.replace("\n", "<br/>"),
        lambda log: html.escape(html.escape(log)),
        lambda log: "".join(f"<p>{html.escape(line)}</p>" for line in log.splitlines()),
        lambda log: "".join(f'<div><span style="color: red">{html.escape(line)}</span></div>\n' for line in log.splitlines()),
    ],
)  # fmt: skip
@pytest.mark.parametrize(("code", "message"), [OWN_TEXT[0], OWN_TEXT[3]])
def test_html_of_any_make_loses_only_its_wrapping(code, message, wrap):
    log = trace(code, message)
    assert [text for text in texts(wrap(log)) if text not in ("", "Log")] == log.splitlines()


def test_a_page_in_an_error_message_stays():
    page = "HTTPError: 502 <!DOCTYPE html>\n<html>\n<pre>\nFile &quot;app.py&quot;, line 3<br>\n</pre>\n</html>"
    log = trace("response.raise_for_status()", page)
    assert texts(log) == log.splitlines()


def test_a_stray_control_byte_is_no_ctrl_c():
    assert analyze_text("step 1 loss 0.5\n\x03\nstep 2 loss 0.4\x03\n").diagnosis.outcome == "no-failure-found"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("assert size < limit, \\", "AssertionError: too many samples"),
        ("import flash_attn", "ModuleNotFoundError: No module named 'flash_attn'"),
        ("size = batch.shape", "AttributeError: 'list' object has no attribute 'shape'"),
        ("name = prefix + 'x'", "TypeError: unsupported operand type(s) for +: 'int' and 'str'"),
        ("check(data)", "fit.errors.DataValueError: after ValueError: empty"),
    ],
)
def test_a_trace_whose_line_breaks_were_dropped(code, message):
    log = trace(code, message)
    assert texts(log.replace("\n", "")) == log.splitlines()


@pytest.mark.parametrize(
    ("stamp", "viewer"),
    [("", False), ("2031-03-09T07:01:02.120394857Z ", False), ("2031-03-09T07:01:02.120394857Z ", True)],
)
def test_dockers_stream_headers_come_off(stamp, viewer):
    writes = [(stamp + line).encode() for line in PYTHON_TRACE.splitlines(keepends=True)]
    headers = [b"\x02\x00\x00\x00" + len(write).to_bytes(4) for write in writes]
    data = b"".join(
        (b"[fit] " + head[-1:] if viewer else head) + write for head, write in zip(headers, writes, strict=True)
    )
    assert [line.text for line in read(data).lines if line.text] == PYTHON_TRACE.splitlines()


def test_a_trace_glued_to_a_warning_is_no_part_of_it():
    report = analyze_text("WARNING: building the index ..." + PYTHON_TRACE.replace("\n", ""))
    assert (report.diagnosis.outcome, report.diagnosis.exception) == ("failed", "KeyError")


def test_a_trace_copied_from_a_notebooks_source():
    source = json.dumps({"text": PYTHON_TRACE.splitlines(keepends=True)}, indent=1)
    assert texts(f"```json\n{source}\n```")[3:-3] == PYTHON_TRACE.splitlines()


def test_joiners_stay_only_inside_the_scripts_that_need_them():
    assert texts("Key\u200dError: '👩\u200d💻 می\u200cرود'") == ["KeyError: '👩\u200d💻 می\u200cرود'"]


def test_numbers_are_line_numbers_only_if_every_line_has_a_higher_one():
    assert texts("7:loading\n8:\n9:step 1\n10:Killed\n") == ["loading", "", "step 1", "Killed"]
    for log in (
        "loading\n1:a\n2:b\n3:c\n4:d\n",
        "10:a\n30:b\n20:c\n40:d\n",
        "11:30 a\n12:30 b\n",
    ):
        assert texts(log) == log.splitlines()
    assert [line.writer.task for line in clean("".join(f"{task}: Killed\n" for task in range(4)))] == [0, 1, 2, 3]


@pytest.mark.parametrize("file", ["", "logs/slurm-81.out"])
def test_what_grep_puts_before_a_match_and_its_context(file):
    match, context = (f"{file}{mark}" if file else "" for mark in ":-")
    log = f"{context}6-    fit()\n{match}7:KeyError: 'label'\n--\n{match}90:2026-03-14 09:00:00,120 - fit - ERROR - lost\n"
    assert texts(log) == ["    fit()", "KeyError: 'label'", "", "lost"]
    assert texts(f"{match}5:curl: (22) error: 503\n") == ["curl: (22) error: 503"]


def test_each_file_that_grep_names_is_a_writer():
    lines = clean("a/train.log:KeyError: 'label'\nb/stderr:Killed\n")
    assert [(line.writer.name, line.text) for line in lines] == [
        ("a/train.log", "KeyError: 'label'"),
        ("b/stderr", "Killed"),
    ]
    assert texts("train.log: No such file or directory\n") == ["train.log: No such file or directory"]


@pytest.mark.parametrize("prompt", ["(fit) dev@box:~/fit$ ", "[dev@box fit]$ ", "(fit) [dev@box fit]$"])
def test_a_prompt_after_an_unfinished_last_line_is_set_apart(prompt):
    assert [text.rstrip() for text in texts(f"KeyboardInterrupt{prompt}")] == ["KeyboardInterrupt", prompt.rstrip()]
    assert len(texts(prompt)) == 1
