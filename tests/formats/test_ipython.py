import pytest
from support.job_logs import LIB, diagnose, frames
from support.stack_formats import left_over, parse, places, recorded

TITLE = "ValueError                                Traceback (most recent call last)\n"


@pytest.mark.parametrize(("name", "cell"), [("ipython7", "<ipython-input-2-3c3d56a25115>"), ("ipython9", "Cell In[2]")])
def test_a_chain(name, cell):
    parsed = parse(recorded(name))
    cause, error = parsed.stacks[:2]
    assert (cause.exception, cause.fate, cause.process) == ("KeyError", "cause", error.process)
    assert places(error) == [(cell, 1, "<module>"), ("job.py", 6, "main"), ("shelf.py", 8, "fetch")]
    assert (error.exception, error.fate, error.frames[-1].code) == ("RuntimeError", "final", "raise RuntimeError(")
    assert parsed.stacks[2].process != error.process
    assert not any("out of memory" in text for text in left_over(parsed))


def test_syntax_errors_recursion_and_compiled_frames():
    syntax, recursion, compiled = parse(recorded("ipython9")).stacks[2:]
    assert (syntax.exception, syntax.frames[0].code) == ("SyntaxError", "x = (1 +* 2)")
    assert [frame.repeated for frame in recursion.frames] == [0, 0, 979, 0]
    assert places(compiled)[-1] == ("mtrand.pyx", 1025, "choice")


def test_a_loaders_relay_leaves_the_original_for_the_ordinary_parser():
    parsed = parse(recorded("ipython-loader"))
    assert [(stack.fate, stack.origin) for stack in parsed.stacks] == [("relay", "DataLoader worker 0")]
    assert "Original Traceback (most recent call last):" in left_over(parsed)
    assert "OSError: image file is truncated (9 bytes not processed)" in left_over(parsed)


def test_a_relay_whose_original_is_cut_off_is_the_error():
    (stack,) = parse(recorded("ipython-loader").partition("OSError: image file")[0]).stacks
    assert (stack.fate, stack.exception) == ("final", "OSError")


def test_an_old_loader_starts_the_original_on_the_exception_line():
    parsed = parse(
        TITLE + "<ipython-input-1-ab> in <module>()\n----> 1 next(it)\n\n"
        'ValueError: Traceback (most recent call last):\n  File "a.py", line 2, in f\n    g()\nValueError: bad\n'
    )
    assert parsed.stacks[0].fate == "relay"
    assert left_over(parsed)[0] == "Traceback (most recent call last):"


def test_a_pools_relay():
    parsed = parse(recorded("ipython-pool"))
    assert [(stack.fate, stack.origin) for stack in parsed.stacks] == [("relay", "a pool worker")]
    assert left_over(parsed).count("Traceback (most recent call last):") == 2


@pytest.mark.parametrize(
    ("frame", "place"),
    [
        ("Input In [3], in <cell line: 2>()\n----> 2 go()", ("Input In [3]", 2, "<module>")),
        ("Cell In [3], line 2, in Net.forward(self, x)\n----> 2 go()", ("Cell In [3]", 2, "forward")),
        ("4 frames\n[/lib/net.py](https://localhost:8080/#) in step(self)\n-> 1002 go()", ("net.py", 1002, "step")),
        (" in ()\n      1 a = 1\n----> 2 go()", ("?", 2, "<module>")),
        (
            "/p/run.ipynb Cell 7 line 2\n----> <a href='vscode-notebook-cell:/p#W1'>2</a> go()",
            ("run.ipynb Cell 7", 2, "<module>"),
        ),
        ("  File ~/net.py:12 in step\n    go()", ("net.py", 12, "step")),
        ("/lib/net.py in step(self,\n other)\n      1 raise MemoryError(a,\nb)\n----> 2 go()", ("net.py", 2, "step")),
    ],
)
def test_the_ways_to_print_a_frame(frame, place):
    parsed = parse(f"{TITLE}{frame}\n\nValueError: bad\n\nAny ideas?")
    (stack,) = parsed.stacks
    assert (places(stack), stack.frames[0].code, stack.message) == ([place], "go()", "bad")
    assert left_over(parsed) == ["Any ideas?"]


def test_source_lines_of_a_frame_without_its_head_stay_out():
    parsed = parse("     8     raise MemoryError\n\n/lib/net.py in step(self)\n----> 2 go()\n\nKeyboardInterrupt: ")
    assert (parsed.stacks[0].integrity, parsed.stacks[0].exception) == ("cut-off", "KeyboardInterrupt")
    assert left_over(parsed) == []


def test_the_title_names_an_exception_that_is_cut_off():
    parsed = parse(TITLE + "Cell In[1], line 1\n----> 1 go()\n\nWhat now?")
    assert (parsed.stacks[0].integrity, parsed.stacks[0].exception) == ("cut-off", "ValueError")
    assert left_over(parsed) == ["What now?"]


def cell(error, code="model.fit(rows)"):
    title = error.partition(":")[0].ljust(42) + "Traceback (most recent call last)"
    return f"In [3]:\n{'-' * 75}\n{title}\nCell In[3], line 1\n----> 1 {code}\n\n{error}\n"


def test_the_error_that_autograph_quotes_is_the_cells_own():
    traced = (
        f'    File "{LIB}/site-packages/keras/engine/training.py", line 90, in train_step\n        out = self(x)\n\n'
    )
    said = '    ValueError: Input 0 of layer "lstm" is incompatible with the layer: expected ndim=3, found ndim=2.\n'
    (incident,) = diagnose(cell("ValueError: in user code:"), "\n", traced, said).incidents
    assert [(one.id, one.frame.file) for one in incident.findings] == [("shape-mismatch", "Cell In[3]")]


def test_an_error_in_printing_a_cells_error_does_not_replace_it():
    shell = f"{LIB}/site-packages/IPython/core/interactiveshell.py"
    own = frames((shell, 3500, "run_code", "exec(code)"), ("/srv/fit.py", 12, "fit", "rows[name]"))
    printers = frames((shell, 2120, "showtraceback", "stb = structured_traceback()"))
    header, link = (
        "Traceback (most recent call last):\n",
        "During handling of the above exception, another exception occurred:",
    )
    log = f"{header}{own}KeyError: 'label'\n\n{link}\n\n{header}{printers}AssertionError\n"
    assert diagnose(log).diagnosis.title == "KeyError: 'label'"


def test_what_a_cell_displays_is_no_complaint():
    assert diagnose("In [2]:\n0    the parcel couldn't be delivered\n").diagnosis.outcome == "no-failure-found"
