import re

import pytest
from support.job_logs import OOM, ROOT, traceback, verdict

import tracesift
from tracesift.authoring.check import check_folder
from tracesift.catalogue.markdown import render_catalogue
from tracesift.model.signature import PLACEHOLDER
from tracesift.signatures import load_database
from tracesift.signatures.advice import fitting_advice
from tracesift.signatures.folders import read_folder
from tracesift.signatures.messages import match_message
from tracesift.signatures.searcher import PatternSearcher

GUIDE = re.search(r"```toml\n(.*?)```", (ROOT / "docs/writing-signatures.md").read_text(), re.DOTALL)[1]
STALE = "OSError: mount went stale: '/data/a.tar'\n"


@pytest.fixture
def folder(tmp_path):
    def write(text=GUIDE, name="stale-mount.toml"):
        (tmp_path / name).write_text(text)
        return tmp_path

    return write


def test_every_built_in_example_holds_and_every_clause_is_used_by_one(monkeypatch):
    matches = []

    def recorded(*arguments):
        matches.extend(found := match_message(*arguments))
        return found

    monkeypatch.setattr("tracesift.parse.errors.match_message", recorded)
    result = check_folder()
    assert result.problems == []
    assert result.examples >= 2 * result.signatures > 200
    # A clause below a more general one of its signature is never reached, and neither is its advice.
    used = {(match.signature.id, repr(match.rule)) for match in matches}
    clauses = [(one.id, repr(rule)) for one in load_database() for rule in one.messages]
    assert [clause for clause in clauses if clause not in used] == []


def test_every_step_that_depends_on_details_is_given_for_some_example():
    for signature in load_database():
        steps = [step for step in signature.advice if step.when or PLACEHOLDER.search(step.text)]
        if steps and not (signature.analysis or signature.kind == "harmless"):
            incidents = [one for log in signature.examples for one in tracesift.analyze_text(log).incidents]
            details = [one.details for incident in incidents for one in incident.findings if one.id == signature.id]
            for step in steps:
                alone = signature._replace(advice=[step._replace(only_for={}, not_for={})])
                assert any(list(fitting_advice(alone, "", one, {}, PatternSearcher())) for one in details), step.text


def test_every_failure_has_advice_and_a_source():
    failures = [signature for signature in load_database() if signature.kind != "harmless"]
    assert [signature.id for signature in failures if not (signature.advice and signature.sources)] == []


def test_the_catalogue_is_current():
    assert (ROOT / "docs/signatures.md").read_text() == render_catalogue(load_database()), "run `make catalogue`"


def test_the_guides_signature_checks_and_matches(folder):
    assert check_folder(folder()).problems == []
    cause = tracesift.analyze_text(STALE, signatures=[folder()]).incidents[0].cause
    assert (cause.id, cause.advice[0].text) == ("stale-mount", "Run `ls /data/a.tar` on the same node.")


def test_the_environment_adds_signatures(folder, monkeypatch):
    monkeypatch.setenv("TRACESIFT_SIGNATURES", str(folder()))
    assert tracesift.analyze_text(STALE).diagnosis.id == "stale-mount"


def test_a_built_in_id_is_replaced(folder):
    own = GUIDE.replace('"stale-mount"', '"cuda-out-of-memory"').replace('"mount went stale"', '"CUDA out of memory"')
    own = folder(re.sub("(pattern|exception) = .*", "", own), "cuda-out-of-memory.toml")
    assert tracesift.analyze_text(traceback(OOM), signatures=[own]).diagnosis.title == "A network mount went stale"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("fault =", "falt =", "falt: unknown key; did you mean 'fault'?"),
        ("pattern =", "regex =", "message[1].regex: unknown key"),
        ('retry = "yes"', 'retry = "often"', "retry: is 'often', and must be one of"),
        ('retry = "yes"', 'explains = ["no-such-id"]', "explains: no signature has the id 'no-such-id'"),
        (
            "[[message]]",
            '[[message]]\ninstead_of = "no-such-id"',
            "message[1].instead_of: no other signature has the id",
        ),
        ("format = 1", "format = 2", "format: is 2, and this release reads format 1"),
        ("{path}", "{pth}", "advice[1]: no [[message]] sets the detail 'pth'"),
        ("format = 1", "", "format: is required"),
        ('id = "stale-mount"', 'id = "other"', "must be named other.toml"),
        ("(?P<path>", "(?P<path", "message[1].pattern: is not a regular expression"),
        ("[^']+", "(a{9999}){9999}", "message[1].pattern: repeats too many times"),
        ('text = "mount went stale"', 'text = "nan"', "at least 5 characters"),
        ("[[message]]", "[message]", "message: must be written [[message]]"),
        ("[[near_miss]]", "[[example]]", "near_miss: needs at least one"),
        ("[[example]]", "[[near_miss]]", "example: needs at least one"),
        ("OSError: mount went", "OSError: mount is", "example[1]: must match"),
        ("INFO checking whether the mount went stale", STALE, "near_miss[1]: must not match"),
        ("[[message]]", '[[stacks]]\nmain = "asleep"\n[[message]]', "stacks[1].main: no shape is named 'asleep'"),
        ('title = "', "title = ", "is not valid TOML"),
    ],
)
def test_check_names_the_file_and_the_key(folder, old, new, complaint):
    problems = check_folder(folder(GUIDE.replace(old, new))).problems
    assert any("stale-mount.toml: " in problem and complaint in problem for problem in problems), problems


def test_check_notices_a_signature_that_takes_anothers_examples(folder):
    greedy = GUIDE.replace("[[advice]]", '[[message]]\ntext = "exited unexpectedly"\n\n[[advice]]', 1)
    assert any("also takes example" in problem for problem in check_folder(folder(greedy)).problems)


def test_a_slow_pattern_is_stopped_and_noted(folder):
    slow = folder(re.sub("pattern = .*", "pattern = '(a|aa)+(?=b)\\\\1c'", GUIDE))
    report = tracesift.analyze_text(f"OSError: mount went stale {'a' * 200}b c\n" * 50, signatures=[slow])
    assert report.diagnosis.exception == "OSError"
    assert ["ran out of time" in note for note in report.notes] == [True]


def test_the_cache_follows_edits_and_may_be_damaged_or_unwritable(folder, tmp_path_factory, monkeypatch):
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    first = read_folder(folder())
    assert read_folder(folder()) == first
    edited = folder(GUIDE.replace("A network mount", "The share"))
    assert read_folder(edited)["stale-mount.toml"]["title"] == "The share went stale"
    (stored,) = cache.glob("tracesift/*")
    stored.write_text("[1, 2")
    assert read_folder(folder()) == first
    monkeypatch.setenv("XDG_CACHE_HOME", str(stored))
    assert read_folder(folder()) == first


def test_an_example_that_is_one_exception_keeps_its_id_under_a_traceback():
    examples = [
        (one.id, log)
        for one in load_database()
        for log in one.examples
        if one.kind != "harmless" and not any(rule.unless_frame for rule in one.messages)
        if re.fullmatch(r"[\w.]+Error: .*\n", log)
    ]
    assert len(examples) > 1000
    assert [(found, log) for found, log in examples if verdict(traceback(log.strip()))[1] != found] == []
