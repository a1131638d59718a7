"""What is skipped for speed never changes a report: each log is diagnosed with the shortcuts and without."""

import gc
from pathlib import Path

import pytest

import tracesift
from tracesift import parse
from tracesift.clean import prefixes
from tracesift.parse.survey import Survey
from tracesift.resources import data_folder
from tracesift.signatures import load_database, searcher
from tracesift.text.phrases import PhraseFinder

LOGS = sorted([*data_folder("samples").glob("*.log"), *(Path(__file__).parent / "recordings").glob("*/*.log")])
CHATTER = "".join(f"copying shard {name}{number}\n" for number in range(20) for name in "abcdefghijklmnopqrst")


class NoSurvey(Survey):
    def __init__(self, texts, *more):
        super().__init__(texts, *more)
        self.of_stacks = set(texts)
        self.no_steps = self.no_prose = self.plain = set()


def assert_same_without_shortcuts(texts, monkeypatch):
    def reports():
        return [tracesift.render(tracesift.analyze_text(text), "json") for text in texts]

    quick = reports()
    monkeypatch.setattr(parse, "Survey", NoSurvey)
    monkeypatch.setattr(searcher, "LONGEST_UNTIMED", -1)
    monkeypatch.setattr(prefixes, "_may_have_prefix", lambda text: True)
    monkeypatch.setattr(PhraseFinder, "lines_with", lambda self, whole: set(whole.split("\n")))
    assert reports() == quick


@pytest.mark.parametrize("path", LOGS, ids=lambda path: path.stem)
def test_a_real_log(path, monkeypatch):
    assert_same_without_shortcuts([CHATTER + path.read_bytes().decode(errors="replace") + CHATTER], monkeypatch)


@pytest.mark.parametrize("area", sorted({signature.area for signature in load_database()}))
def test_the_signatures_examples(area, monkeypatch):
    lead = "".join(CHATTER.splitlines(keepends=True)[:20])  # a paste of a few lines takes few shortcuts
    examples = [log for one in load_database() if one.area == area for log in one.examples[:2]]
    assert_same_without_shortcuts([lead + log for log in examples], monkeypatch)


@pytest.mark.parametrize("was_enabled", [True, False])
def test_the_garbage_collector_is_left_as_it_was_even_after_an_error(was_enabled, tmp_path):
    before = gc.isenabled()
    (gc.enable if was_enabled else gc.disable)()
    try:
        with pytest.raises(tracesift.InputError):
            tracesift.analyze(tmp_path / "missing.log")
        assert gc.isenabled() == was_enabled
    finally:
        (gc.enable if before else gc.disable)()


def test_a_step_that_a_traceback_is_glued_to_still_counts(monkeypatch):
    log = CHATTER + 'step 41 loss 0.5  File "fit.py", line 9, in <module>\n    main()\nKeyError: 3\n'
    assert tracesift.analyze_text(log).progress.last_step == "step 41"
    assert_same_without_shortcuts([log], monkeypatch)
