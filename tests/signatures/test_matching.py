"""The keys that decide whether a message matches, and what a signature then explains."""

import pytest
from support.job_logs import ROOT

import tracesift
from tracesift.errors import SignatureError
from tracesift.model.log import Line
from tracesift.model.signature import Message
from tracesift.signatures import load_database
from tracesift.signatures.context import read_context
from tracesift.signatures.messages import match_message
from tracesift.signatures.searcher import Searcher

HEAD = 'format = 1\nid = "lease-lost"\ntitle = "A lease was lost"\nexplanation = "It expired."\n'


def own(folder, body):
    (folder / "lease-lost.toml").write_text(HEAD + body)
    return load_database([folder])


def matches(database, text, exception=None, level=None):
    message = Message(text, [Line("log", 1, text, level=level)], exception)
    found = match_message(message, database, Searcher(database))
    return {match.signature.id: match for match in found}


@pytest.mark.parametrize(
    ("text", "exception", "level", "matched"),
    [
        ("store.errors.LeaseError: gone", "store.errors.LeaseError", None, True),
        ("LeaseError", "LeaseError", None, True),
        ("RuntimeError: the worker said: LeaseError: gone", "RuntimeError", None, True),
        ("the upload failed: LeaseError: gone", None, "error", True),
        ("ReleaseLeaseError: gone", "ReleaseLeaseError", None, False),
        ("except LeaseError:", None, None, False),
        ("the upload failed: LeaseError: gone", None, "warning", False),
        ("Skipping shard 4: LeaseError: gone", None, None, False),
    ],
)
def test_exception_names_a_type_that_was_raised_or_passed_on(tmp_path, text, exception, level, matched):
    database = own(tmp_path, '[[message]]\nexception = "LeaseError"\n')
    assert ("lease-lost" in matches(database, text, exception, level)) == matched


def test_any_exception_leaves_plain_lines_alone(tmp_path):
    database = own(tmp_path, '[[message]]\ntext = "lease expired"\nexception = "*"\n')
    assert "lease-lost" in matches(database, "Gone: lease expired", "Gone")
    assert "lease-lost" not in matches(database, "renewing, since the lease expired")


@pytest.mark.parametrize(
    ("text", "level", "matched"),
    [
        ("the lease on this shard expired before it was read", None, True),
        ("the lease on this shard expired before it was read", "info", False),
        ("the lease on this shard expired before it was read, skipping it", None, False),
        ('raise Gone("the lease on this shard expired before it was read")', None, False),
    ],
)
def test_a_long_phrase_identifies_an_exception_without_its_type(tmp_path, text, level, matched):
    database = own(tmp_path, '[[message]]\ntext = "the lease on this shard expired before"\nexception = "*"\n')
    found = matches(database, text, level=level)
    assert [match.rule.confidence for match in found.values()] == ["medium"] * matched


def test_an_exceptions_text_without_its_type_yields_to_a_traceback():
    caught = "Asking to pad but the tokenizer does not have a padding token.\n"
    traceback = (
        "Traceback (most recent call last):\n  File \"fit.py\", line 3, in <module>\n    run()\nKeyError: 'lr'\n"
    )
    assert tracesift.analyze_text(caught).diagnosis.id == "tokenizer-pad-token-missing"
    assert tracesift.analyze_text(caught + traceback).diagnosis.exception == "KeyError"


def test_a_class_stands_for_its_members(tmp_path):
    database = own(tmp_path, 'explains = "class:peer-lost"\n[[message]]\ntext = "lease expired"\n')
    assert {"peer-connection-lost", "engine-dead", "ray-worker-died"} <= set(database.get("lease-lost").explains)


def test_joining_a_class_is_enough_to_be_explained(tmp_path):
    database = own(tmp_path, 'classes = "worker-lost"\n[[message]]\ntext = "lease expired"\n')
    assert "lease-lost" in database.get("host-out-of-memory").explains


@pytest.mark.parametrize(
    ("text", "signature_id", "retry"),
    [
        ("HTTPError: HTTP Error 503: Service Unavailable", "download-failed", "maybe"),
        ("HTTPError: HTTP Error 404: Not Found", "download-failed", "no"),
        ("HTTPError: HTTP Error 429: Too Many Requests", "download-failed", "yes"),
        ("The node was low on resource: ephemeral-storage.", "disk-full", "maybe"),
        ('Container fit exceeded its local ephemeral storage limit "5Gi".', "disk-full", "no"),
    ],
)
def test_a_clause_has_its_own_verdict_on_retrying(text, signature_id, retry):
    assert matches(load_database(), text)[signature_id].retry == retry


@pytest.mark.parametrize(
    ("text", "context"),
    [
        ("# LSBATCH: User input", {"scheduler": "lsf"}),
        ("OPENAI_API_ERROR_COUNT=0 MPI_ERROR_STRING", {}),
        ("torch==2.6.0 tensorflow==2.19.0 vllm==0.8.0 /data/slurm/mxnet", {}),
        ("Exception raised from check at Utils.cpp:9 (most recent call first):", {}),
        (
            r'File "C:\Python312\Lib\site-packages\torch\serialization.py", line 9, in load',
            {"framework": "pytorch", "system": "windows", "backend": "gloo"},
        ),
    ],
)
def test_context_comes_from_what_a_program_prints_and_not_from_its_name(text, context):
    assert read_context([Line("log", 1, text)], load_database(), Searcher(load_database())) == context


def test_a_folder_without_signatures_is_an_error(tmp_path):
    (tmp_path / "notes.txt").write_text("lease expired")
    with pytest.raises(SignatureError, match="holds no signature"):
        tracesift.analyze_text("KeyError: 'a'", signatures=[tmp_path])


def test_the_guide_lists_every_class_and_context_value():
    guide, database = (ROOT / "docs/writing-signatures.md").read_text(), load_database()
    contexts = {value for marker in database.markers if marker.marks == "context" for value in marker.details.values()}
    classes = {name for signature in database for name in signature.classes}
    assert {name for name in contexts | classes if f"`{name}`" not in guide} == set()


def test_a_users_marker_adds_a_context(tmp_path):
    marker = '[[marker]]\nmarks = "context"\ndetails = { scheduler = "acme" }\ntext = "acme-run: job "\n'
    (tmp_path / "acme.markers.toml").write_text(f"format = 1\n{marker}")
    step = '[[advice]]\nkind = "fix"\ntext = "Run `acme renew`."\nonly_for = { scheduler = "acme" }\n'
    own(tmp_path, f'[[message]]\nexception = "LeaseError"\n{step}')
    for banner, steps in (("acme-run: job 7 started\n", ["Run `acme renew`."]), ("", [])):
        cause = tracesift.analyze_text(banner + "LeaseError: gone", signatures=[tmp_path]).incidents[-1].cause
        assert [one.text for one in cause.advice] == steps
