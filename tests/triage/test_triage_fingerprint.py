import hashlib

import pytest
from support.job_logs import LOST_PEER, OOM, diagnose, traceback

from tracesift.model.report import Finding
from tracesift.model.stacks import Frame
from tracesift.signatures import load_database
from tracesift.triage.fingerprint import fingerprint, has_place, mask


def of(log):
    report = diagnose(log)
    cause = report.incidents[report.diagnosis.incident].cause
    return fingerprint(cause, placed=has_place(cause, load_database()))


def at(function, file="/home/u1/net.py", line=7):
    return (file, line, function, "x = y(z)")


def test_the_recipe_is_pinned():
    frames = (Frame("/home/u1/run_3/fit2.py", 9, "<module>"), Frame("C:\\src\\net.py", 4, "forward"))
    finding = Finding("some-id", "", "high", (), exception="torch.SomeError", message="3 MB", user_frames=frames)
    parts = b"some-id\0SomeError\0\0fit#.py\0<module>\0net.py\0forward"
    assert fingerprint(finding) == "v2-" + hashlib.sha256(parts).hexdigest()[:12]


def test_paths_lines_sizes_ranks_and_recursion_do_not_split_a_group():
    other = OOM.replace("2.00 GiB", "64.00 MiB").replace("torch.", "torch.cuda.")
    moved = at("forward", "/scratch/u2/v7/net.py", 99)
    assert of(traceback(OOM, at("forward"))) == of(traceback(other, moved, at("<listcomp>"), moved, rank=3))


def test_cause_exception_and_code_do():
    errors = (OOM, "KeyError: 'a'", "TypeError: 'a'")
    places = (at("forward"), at("evaluate"), at("forward", "head.py"))
    assert len({of(traceback(error, place)) for error in errors for place in places}) == 9


def test_different_mistakes_in_one_function_differ():
    errors = [f"AttributeError: 'Net' object has no attribute '{name}'" for name in ("head", "lr", "embed")]
    errors += ["AttributeError: 'NoneType' object has no attribute 'head'", "ValueError: no head", "ValueError: no lr"]
    errors += [f"ModuleNotFoundError: No module named '{name}'" for name in ("heron", "egret")]
    assert len({of(traceback(error, at("forward"))) for error in errors}) == len(errors)


def test_a_key_counts_when_the_code_spells_it_and_not_when_it_is_data():
    def missing(key, code):
        return of(traceback(f"KeyError: '{key}'", ("net.py", 7, "encode", code)))

    assert missing("elm", "ids = vocabulary[word]") == missing("fir", "ids = vocabulary[word]")
    assert missing("lr", 'fit(c["lr"], c["decay"])') != missing("decay", 'fit(c["lr"], c["decay"])')


def test_a_newer_pythons_suggestion_does_not_split_a_group():
    error = "AttributeError: 'Net' object has no attribute 'haed'"
    assert of(traceback(error)) == of(traceback(f"{error}. Did you mean: 'head'?"))


def test_parts_do_not_run_together():
    one, other = (Finding(None, "", None, (), user_frames=(Frame(a, 1, b),)) for a, b in (("ab", "c"), ("a", "bc")))
    assert fingerprint(one) != fingerprint(other)


def test_the_masked_message_stands_in_for_id_and_frames():
    def bare(message):
        return fingerprint(Finding(None, "", None, (), exception="ValueError", message=message))

    assert bare("shard 12 of /data/a is stale") == bare("shard 7 of s3://b/c is stale") != bare("shard 7 is empty")


@pytest.mark.parametrize(
    "ending",
    [
        "RuntimeError: CUDA error: uncorrectable ECC error encountered",
        "RuntimeError: DataLoader worker (pid 77) is killed by signal: Killed.",
        LOST_PEER,
    ],
)
def test_frames_do_not_split_what_came_from_outside(ending):
    assert of(traceback(ending, at("forward"))) == of(traceback(ending, at("evaluate")))


@pytest.mark.parametrize("why", ["", " DUE TO TIME LIMIT", " DUE TO NODE FAILURE"])
def test_frames_do_not_split_jobs_that_the_scheduler_ended(why):
    line = f"slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT 2026-03-14T09:30:00{why} ***\n"
    assert of(line) == of(line + traceback("RuntimeError: got signal 15", at("forward")))


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("at 0x7f3a9c, run 3fa85f64-5717-4562-b3fc-2c963f66afa6", "at #, run #"),
        ("got [2, 3, -4] and 1.5e-3", "got [#] and #"),
        ("no 'C:\\data\\a.bin' in  (/mnt/x)", "no '/' in (/)"),
        ("<ipython-input-12-9fe0c1d2ab34>", "<ipython-input-#-#>"),
        ("a decade of defaced cafes", "a decade of defaced cafes"),
    ],
)
def test_masks(text, masked):
    assert mask(text) == masked
