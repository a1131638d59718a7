import csv
import io
import os
from html.parser import HTMLParser

import pytest
from support.job_logs import LIB, OOM, steps, torchrun, traceback
from support.triage_jobs import a_week, report, triage, write

SIGNATURE = """
format = 1
id = "stale-shard"
title = "A shard is stale"
explanation = "The index is newer than the shard."
[[message]]
text = "shard is stale"
[[advice]]
kind = "fix"
text = "Rebuild it."
[[example]]
log = "ValueError: shard is stale"
[[near_miss]]
log = "ValueError: shard is fresh"
"""


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    return a_week(tmp_path_factory.mktemp("week"))


def test_json_counts_groups_and_lists_every_job(week):
    result = report(".", cwd=week)
    assert result["schema_version"] == 1
    assert {name: count for name, count in result["outcomes"].items() if count} == {
        "failed": 11,
        "no-failure-found": 2,
        "unreadable": 1,
    }
    causes = [(cause["id"] or cause["exception"], cause["count"]) for cause in result["causes"]]
    assert causes == [("cuda-out-of-memory", 5), ("gpu-fell-off-bus", 3), ("KeyError", 2), ("ZeroDivisionError", 1)]
    assert [group["deserves_signature"] for group in result["groups"]] == [False] * 4
    assert result["groups"][0]["evidence"] == {"source": "oom-1.log", "line": 7, "text": OOM}
    assert [(host["host"], host["count"]) for host in result["hosts"]] == [("gpu07", 2), ("gpu02", 1)]
    assert [job["job"] for job in result["unreadable"]] == ["plot.log"]
    assert len(result["jobs"]) == 14
    assert result == report(".", "--jobs", 1, cwd=week)


def test_text_answers_on_one_screen(week):
    text = triage(".", cwd=week).stdout
    assert text.startswith("11 of 14 jobs failed or hung\n")
    for part in (
        "45%",
        "oom-1.log:7",
        OOM,
        f"  in {week}\n  11 failed, 2 no failure found, 1 unreadable\n",
        "Counted from the layout: 13 separate logs, 1 folder of logs.",
        "2  gpu07",
        "plot.log: ",
    ):
        assert part in text
    assert "oom-2.log" not in text
    listed = triage(".", "-v", cwd=week).stdout
    assert all(job["name"] in listed for job in report(".", cwd=week)["jobs"])


def test_each_job_has_its_own_place_culprit_and_first_step(tmp_path):
    write(tmp_path, {"a.log": traceback(OOM, rank=1) + torchrun([-15, 1], 1, host="gpu05")})
    (job,) = report(tmp_path)["jobs"]
    assert (job["rank"], job["host"], job["at"]["file"], job["at"]["line"]) == (1, "gpu05", "fit.py", 40)
    (row,) = csv.DictReader(io.StringIO(triage(tmp_path, "--format", "csv").stdout))
    assert (row["status"], row["at"], row["host"]) == ("failed", "fit.py:40 in fit", "gpu05")
    assert row["first_step"] == job["first_step"]["text"] != ""


def test_jobs_that_were_stopped_on_purpose_are_no_cause(tmp_path):
    cancelled = "slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT 2026-03-14T09:30:00{} ***\n"
    endings = [cancelled.format(why) for why in ("", "", " DUE TO PREEMPTION", " DUE TO TIME LIMIT")]
    endings += [
        traceback("KeyboardInterrupt"),
        "WARNING:torch.distributed.elastic.agent.server.api:Received 1 death signal\n",
    ]
    write(tmp_path, {f"{number}.log": steps(1, 9) + ending for number, ending in enumerate(endings)})
    result = report(".", cwd=tmp_path)
    assert [job["status"] for job in result["jobs"]] == [*["stopped"] * 3, "failed", "stopped", "failed"]
    assert [cause["jobs"] for cause in result["causes"]] == [["5.log"], ["3.log"]]
    assert (result["totals"]["stopped"], result["outcomes"]["failed"]) == (4, 5)
    text = triage(tmp_path).stdout
    assert text.startswith("2 of 6 jobs failed or hung")
    assert "2 cancelled, 1 preempted or requeued, 1 interrupted with Ctrl-C" in text


def test_empty_logs_are_listed_and_not_called_healthy(tmp_path):
    write(tmp_path, {"a.out": "", "a.err": "", "b.log": "\n", "c.out": steps(1, 3), "c.err": "", "d/train.log": ""})
    assert [job["status"] for job in report(tmp_path)["jobs"]] == ["empty", "empty", "no-failure-found", "empty"]
    assert "Empty\n  a.{out,err}: " in triage(".", cwd=tmp_path).stdout


LIBRARY = (f"{LIB}/site-packages/heron/io.py", 5, "fetch", "raise error")


@pytest.mark.parametrize(
    ("error", "scripts", "inner", "deserves"),
    [
        ("ZeroDivisionError: division by zero", "aaaa", (), False),
        ("ZeroDivisionError: division by zero", "aabb", (), False),
        ("ValueError: the lease ran out", "aaaa", (LIBRARY,), False),
        ("ValueError: the lease ran out", "aabb", (LIBRARY,), True),
        ("heron.LeaseError: the lease ran out", "aa", (LIBRARY,), True),
        ("heron.LeaseError: the lease ran out", "a", (LIBRARY,), False),
    ],
)
def test_one_scripts_bug_deserves_no_signature(tmp_path, error, scripts, inner, deserves):
    logs = (traceback(error, (f"{script}.py", 3, "load", "fetch()"), *inner) for script in scripts)
    write(tmp_path, {f"{number}.log": log for number, log in enumerate(logs)})
    assert {group["deserves_signature"] for group in report(tmp_path)["groups"]} == {deserves}
    assert ("deserves a signature" in triage(tmp_path).stdout) == deserves


def test_text_says_what_it_left_out(tmp_path):
    write(tmp_path, {f"{kind}.log": traceback(f"{kind}Error: no") for kind in "ABCDEFGHIJKL"} | {"run.sh": ""})
    short, long = triage(tmp_path).stdout, triage(tmp_path, "-v").stdout
    for part in ("and 4 more causes with 4 jobs", "and 9 more groups with 9 jobs", "1 path not taken for a job"):
        assert part in short
    assert all(f"{kind}.log" in long for kind in "ABCDEFGHIJKL")
    assert "run.sh was skipped" in long


def test_slurm_pair_is_read_as_one(tmp_path):
    write(tmp_path, {"s-1.out": steps(1, 30), "s-1.err": traceback(OOM)})
    (job,) = report(".", cwd=tmp_path)["jobs"]
    assert (job["id"], job["paths"], job["evidence"]["source"]) == (
        "cuda-out-of-memory",
        ["s-1.out", "s-1.err"],
        "s-1.err",
    )


def test_a_folder_without_a_log_is_not_healthy(tmp_path):
    write(tmp_path, {"job/train.py": "pass\n"})
    assert "found no log" in triage(tmp_path).stderr
    assert report(tmp_path, "--depth", 1)["unreadable"][0]["reason"].startswith("it holds no log")
    assert triage(tmp_path, "--depth", 1).stdout.startswith("No job could be read")


def test_own_signatures_and_redaction(tmp_path):
    log = traceback("ValueError: shard is stale at https://bot:s3cr3tPassw0rd@example.org/a")
    write(tmp_path, {"logs/a.log": log, "own/stale-shard.toml": SIGNATURE})
    masked = report("logs", "--signatures", "own", cwd=tmp_path)
    assert masked["causes"][0]["id"] == "stale-shard"
    assert "s3cr3t" not in str(masked)
    plain = report("logs", "--no-redact", cwd=tmp_path, env={"TRACESIFT_SIGNATURES": "own"})
    assert plain["causes"][0]["id"] == "stale-shard"
    assert "s3cr3t" in str(plain)


@pytest.mark.parametrize(
    ("name", "start"), [("a.json", "{"), ("a.CSV", "job,"), ("a.html", "<!doc"), ("a.txt", "11 of")]
)
def test_the_output_name_picks_the_format(week, tmp_path, name, start):
    assert triage(week, "-o", tmp_path / name).stdout == ""
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "cannot read missing: no such file"),
        (["."], "found no log"),
        ([".", "--jobs", "0"], "--jobs"),
        ([".", "-o", "missing/a.csv"], "cannot write"),
        ([".", "--signatures", "missing"], "no such folder of signatures"),
        ([".", "--scheduler", ""], "needs an address"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, arguments, message):
    done = triage(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


@pytest.fixture(scope="module")
def odd_names(tmp_path_factory):
    names = ["=1+1.log", "@a.log", "+b.log", "-c.log", " =d.log", "e;=2.log", "\x1b[2Jf\n\u202e.log", "<img src=x>.log"]
    names += [os.fsdecode(b"g\xff.log"), os.fsdecode(b"g\xfe.log")]
    log = traceback("ValueError: <script>alert(1)</script> \x1b]0;x\x07")
    return write(tmp_path_factory.mktemp("odd"), dict.fromkeys(names, log))


def test_odd_names_stay_printable_and_distinct(odd_names):
    assert triage(".", "-v", cwd=odd_names).stdout.replace("\n", "").isprintable()
    names = {job["name"] for job in report(".", cwd=odd_names)["jobs"] if job["outcome"] == "failed"}
    assert len(names) == 10
    assert "g\\xff.log" in names


def test_csv_holds_no_formula(odd_names):
    text = triage(".", "--format", "csv", cwd=odd_names).stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == 10
    assert {"'=1+1.log", "e;'=2.log"} <= {row["job"] for row in rows}
    assert not [cell for row in rows for cell in row.values() if cell.strip().startswith(tuple("=+-@"))]


def test_html_has_a_chart_and_no_markup_from_a_log(odd_names, week):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page = triage(".", week, "--format", "html", cwd=odd_names).stdout
    parser.feed(page)
    assert [tag for tag, _ in tags if tag in ("script", "img")] == ["script"]
    assert "&lt;img src=x&gt;.log" in page
    widths = [float(attributes["width"].rstrip("%")) for tag, attributes in tags if tag == "rect"]
    assert widths == pytest.approx([99 * count / 10 for count in (10, 5, 3, 2, 1)])
    links = {attributes["href"][1:] for tag, attributes in tags if tag == "a" and "href" in attributes}
    assert links <= {attributes.get("id") for _, attributes in tags}
