"""pytest's reports. tests/recordings/pytest has whole ones."""

import pytest
from support.job_logs import ROOT, diagnose, verdict
from support.stack_formats import parse

CHAINED = '''\
__________________________________ test_reads __________________________________

    def test_reads():

>       Loader().read("rows")

checks.py:13:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _
lib/plan.py:30: in parse
    return decode(text)
E   ValueError: the plan is empty

During handling of the above exception, another exception occurred:

    def read(self, name):
        """Halves the batch after a RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB."""
        def retry(): pass
>       raise OSError("no plan\\nfor rows")
E       OSError: no plan
E       for rows

loader.py:10: OSError
'''


def test_both_styles_of_frame_and_a_chain_are_read():
    first, last = parse(CHAINED).stacks
    assert [tuple(frame)[:4] for frame in first.frames] == [
        ("checks.py", 13, "test_reads", 'Loader().read("rows")'),
        ("lib/plan.py", 30, "parse", "return decode(text)"),
    ]
    assert (first.fate, first.process) == ("handled", last.process)
    assert (last.exception, last.message, last.frames[0].function) == ("OSError", "no plan\nfor rows", "read")


def test_the_source_of_a_function_is_no_error():
    cause = diagnose(CHAINED).incidents[0].cause
    assert (cause.id, cause.exception, cause.frame.code) == (None, "OSError", 'raise OSError("no plan\\nfor rows")')


def test_a_test_of_one_line_may_fail_in_pytests_own_words():
    cause = (
        diagnose('>   def test_size(): pytest.fail("too small")\nE   Failed: too small\n\nchecks.py:4: Failed\n')
        .incidents[0]
        .cause
    )
    assert (cause.exception, cause.frame.function) == ("Failed", "test_size")


@pytest.mark.parametrize("style", ["long", "short", "all", "live"])
def test_the_place_is_the_innermost_frame(style):
    frame = diagnose((ROOT / f"tests/recordings/pytest/{style}-raises.log").read_text()).incidents[0].cause.frame
    assert (frame.function, frame.code) == ("label_of", 'return row["label"]')


@pytest.mark.parametrize(
    ("counts", "outcome"), [("1 failed, 3 passed", "failed"), ("3 passed, 1 xfailed", "no-failure-found")]
)
def test_the_last_line_alone_gives_the_outcome(counts, outcome):
    assert verdict(f"===== {counts} in 0.04s =====\n")[0] == outcome
