import json

import jsonschema
import pytest
from support.job_logs import LOST_PEER, ON_LOCK, ON_PIPE, OOM, ROOT, SAMPLES, WAITING, diagnose, traceback, worker

import tracesift
from tracesift.report.markdown import render_markdown
from tracesift.report.text import render_text
from tracesift.report.tracebacks import render_tracebacks
from tracesift.report.tree import merge_stacks

LOGS = sorted(SAMPLES.glob("*.log"))
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
FORMATS = ("text", "json", "markdown", "html")
HANG = "^C" + worker(1, *ON_LOCK) + worker(2, *ON_PIPE) + worker(3, *ON_LOCK) + WAITING


def closed(schema):
    """The published schema lets later releases add fields; this release's must all be in it."""
    if isinstance(schema, dict):
        return {key: closed(value) for key, value in schema.items()} | (
            {"additionalProperties": False} if "required" in schema else {}
        )
    return schema


@pytest.mark.parametrize("log", LOGS, ids=lambda path: path.name)
def test_each_sample_validates_and_fits_a_screen(log):
    report = tracesift.analyze(log)
    jsonschema.validate(json.loads(tracesift.render(report, "json")), closed(SCHEMA))
    assert len(render_text(report).splitlines()) <= 40
    for width in (60, 80, 120):
        assert max(map(len, render_text(report, width=width).splitlines())) <= width


@pytest.mark.parametrize("log", LOGS, ids=lambda path: path.name)
def test_evidence_points_at_the_original_lines(log):
    lines = log.read_bytes().decode().split("\n")
    for incident in tracesift.analyze(log).incidents:
        for line in (line for finding in incident.findings for line in finding.evidence):
            assert line.text.strip() in lines[line.number - 1]


@pytest.mark.parametrize("report_format", FORMATS)
def test_every_format_names_each_distinct_incident(report_format):
    report = diagnose(
        HANG, HANG, "$ python fit.py\n", traceback(OOM), "$ python fit.py\n", traceback("KeyError: 'mask'")
    )
    text = tracesift.render(report, report_format)
    assert all(name in text for name in ("semaphore-deadlock", "cuda-out-of-memory", "KeyError"))


@pytest.mark.parametrize("report_format", FORMATS)
def test_secrets_and_control_characters_reach_no_format(report_format):
    token = "hf_" + "aB3" * 12
    log = traceback(f"ValueError: bad token {token} \x1b]0;title\x07\x1b[2J\x9b")
    text = tracesift.render(tracesift.analyze_text(log), report_format, verbose=True)
    assert not any(part in text for part in (token, "\x1b", "\x07", "\x9b"))
    assert token in tracesift.render(tracesift.analyze_text(log, redact=False), report_format)


def test_a_repeated_pattern_is_told_once():
    text = render_text(diagnose(HANG * 5))
    assert text.count("semaphore-deadlock") == 1
    assert "5 runs in this" in text


def test_victims_are_folded_under_the_cause():
    text = render_text(diagnose(*(traceback(OOM if rank == 2 else LOST_PEER, rank=rank) for rank in range(64))))
    assert "ranks 0, 1, 3-63" in text
    assert len(text.splitlines()) <= 40


def test_the_tree_has_the_shared_prefix_once():
    main, workers = merge_stacks(diagnose(HANG).incidents[0].stacks)
    assert (main.count, main.children) == (1, ())
    assert [frame.function for frame in workers.frames] == ["_bootstrap", "run", "_worker_loop"]
    assert (workers.count, [child.count for child in workers.children]) == (3, [1, 2])


def test_untangled_tracebacks_are_ordinary_ones():
    report = tracesift.analyze(SAMPLES / "loader-hang.log")
    again = tracesift.analyze_text(render_tracebacks(report))
    assert {stack.frames for one in again.incidents for stack in one.stacks} == {
        stack.frames for stack in report.incidents[0].stacks
    }
    assert WAITING in render_tracebacks(diagnose(HANG))


@pytest.mark.parametrize("limit", [300, 2_000, 6_000])
def test_markdown_keeps_to_its_limit_with_its_fences_closed(limit):
    runs = (
        f"$ python fit.py\n{traceback(f'KeyError: {name * 30}', (f'{name}.py', 1, name, 'go()'))}"
        for name in "abcdefghijkl"
    )
    text = render_markdown(diagnose(*runs), max_chars=limit)
    assert len(text) <= limit
    assert text.count("```") % 2 == 0
    assert "Failed" in text
