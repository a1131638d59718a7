"""What each format says of a report's runs, waits, times and places."""

import json
import re
from dataclasses import replace
from html import unescape

import jsonschema
import pytest
from support.job_logs import ROOT, SAMPLES, diagnose, traceback
from support.reports import REDUCE, discussion, incident, report, stuck_worker, with_cause

import tracesift
from tracesift.model.report import Diagnosis, Finding, Report, Wait
from tracesift.model.stacks import Frame, Stack
from tracesift.report import render
from tracesift.report.text import render_text

NOTHING = Report(Diagnosis("no-failure-found", "Nothing failed"), (), ())


@pytest.fixture(params=["text", "markdown", "html"])
def read(request):
    """A report's words, in lower case and without markup."""

    def words(report):
        text = render(report, request.param)
        if request.param == "html":
            text = unescape(re.sub(r"(?s)<(style|script|textarea|title).*?</\1>|<[^>]*>", "", text))
        return " ".join(re.sub(r"[`*\\\u200b]", "", text).lower().split())

    return words


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text)


def test_a_hang_tells_what_who_where_the_chain_and_then_what_to_do(read):
    chain = ("ranks 0, 2-62", "wait in all_reduce", "rank 1", "waits for a batch", "pid 22514", "waits for a lock")
    assert in_order(read(stuck_worker()), "hung", "worker is stuck", "node-b", "data.py:29", *chain, "create the lock")


def test_the_timeline_has_each_clock_and_its_line(read):
    assert in_order(read(stuck_worker()), "timeline", "07:11:02", "line 3", "07:21:02", "10 min later", "line 56")


def test_a_doubtful_checkpoint_is_not_called_saved(read):
    text = read(stuck_worker())
    assert in_order(text, "ckpt/step-400.pt", "the save did not finish")
    assert "saved" not in text


def test_the_retry_verdict_is_the_jobs_and_not_the_signatures(read):
    assert "retry will not help" in read(stuck_worker())


def test_a_victims_place_is_named_as_such(read):
    text = read(report(with_cause(incident(), frame=REDUCE, frame_of="a rank that waited")))
    assert in_order(text, "train.py:71", "the place of a rank that waited")
    assert "your code" not in text


def test_a_librarys_place_has_its_package(read):
    frame = Frame("/env/lib/site-packages/peft/model.py", 9, "load")
    text = read(report(with_cause(incident(), frame=frame, package="peft 0.11.1")))
    assert in_order(text, "peft/model.py:9", "peft 0.11.1")
    assert "your code" not in text and "site-packages" not in text


def test_a_discussion_lists_each_failure_with_its_first_fix_before_the_steps(read):
    expected = ("2 of 4 logs show", "full disk", "mend full disk", "bad label", "mend bad label", "look into stuck")
    assert in_order(read(discussion()), *expected)


def test_an_earlier_attempt_is_told_without_a_fix():
    text = render_text(report(incident("Full disk"), incident("Stuck", 10), headline=1, relation="attempts"))
    assert "1  failed  Full disk (full-disk, line 4)" in text
    assert "Mend full disk" not in text


def test_trials_keep_their_labels_and_a_finished_one_says_so(read):
    good = incident("It ended well", label="trial 0", outcome="no-failure-found", findings=(), finished=True)
    trials = report(good, incident(start=10, label="trial 1"), headline=1, relation="trials", summary="1 of 2 failed")
    assert in_order(read(trials), "1 of 2 failed", "finished", "trial 0", "failed", "trial 1")


def test_many_like_runs_share_a_line():
    runs = [incident(start=10 * n, same_as=0 if n else None) for n in range(500)]
    text = render_text(report(*runs, headline=499, relation="attempts"))
    assert "1-499  failed  Like run 500 (499 runs, from line 4)" in text
    assert len(text.splitlines()) < 20


def test_a_long_chain_keeps_its_end(read):
    text = read(report(incident(waits=tuple(Wait(f"rank {n}", "waits") for n in range(100)))))
    assert in_order(text, "rank 0", "88 more", "rank 99")


def test_a_finished_job_is_told_so(read):
    text = read(tracesift.analyze(SAMPLES / "healthy.log"))
    assert "finished" in text and "if the job did die" not in text
    assert "if the job did die" in read(NOTHING)


def test_an_error_that_is_its_own_title_is_printed_once():
    assert render_text(diagnose(traceback("KeyError: 'mask'"))).count("KeyError: 'mask'") == 1


def test_survived_errors_stay_out_of_a_failures_stacks():
    failed = incident()
    skipped = Finding("corrupt-image", "A bad image", "high", (), "survived")
    stacks = (
        Stack((REDUCE,), failed.lines[:2], finding="it-broke"),
        Stack((Frame("data.py", 3, "load_image"),), failed.lines[4:6], finding="corrupt-image", count=14),
    )
    text = render_text(report(replace(failed, findings=(*failed.findings, skipped), stacks=stacks)))
    assert "A bad image" in text and "load_image" not in text


def test_an_input_without_a_log_is_no_all_clear(read):
    text = read(replace(NOTHING, has_log=False))
    assert "no log" in text and "no failure found" not in text


def test_no_log_is_not_green():
    assert "\x1b[1;32m" in render_text(NOTHING, colour=True)
    assert "\x1b[1;32m" not in render_text(replace(NOTHING, has_log=False), colour=True)


@pytest.mark.parametrize("width", [40, 60, 100])
@pytest.mark.parametrize("build", [stuck_worker, discussion])
def test_text_keeps_to_the_width(build, width):
    assert max(map(len, render_text(build(), width=width).splitlines())) <= width


def test_a_script_needs_only_the_diagnosis():
    document = json.loads(render(stuck_worker(), "json"))
    jsonschema.validate(document, json.loads((ROOT / "docs/report.schema.json").read_text()))
    diagnosis, (hang,) = document["diagnosis"], document["incidents"]
    assert (diagnosis["retry"], diagnosis["at"]["line"], diagnosis["next_steps"][0]["kind"]) == ("no", 29, "fix")
    assert (hang["ranks"]["unseen"], hang["waits"][-1]["pid"], hang["timeline"][-1]["line"]["line"]) == (
        [63],
        22514,
        56,
    )


def test_a_callers_frame_is_not_placed_in_the_worker_that_raised():
    text = render_text(report(with_cause(incident(), frame=REDUCE, origin="DataLoader worker 0")))
    assert "train.py:71 in fit; raised in DataLoader worker 0" in text
