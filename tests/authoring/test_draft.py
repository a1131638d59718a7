"""`signatures new` and `signatures check`, as the author of a signature uses them."""

import re

import pytest
from click.testing import CliRunner

import tracesift
from tracesift.authoring.branches import unreached_branches
from tracesift.authoring.check import check_folder
from tracesift.authoring.draft import write_draft
from tracesift.cli import group
from tracesift.errors import SignatureError
from tracesift.model.signature import MessageRule
from tracesift.read import NamedInput

FRAMES = 'step 1 loss 2.0\nTraceback (most recent call last):\n  File "fit.py", line 9, in <module>\n    main()\n'
LEASE = FRAMES + "store.LeaseError: lease 4411 on '/data/a.tar' was revoked by the storage server after 30 s\n"


def draft(folder, log):
    return write_draft("lease-lost", NamedInput("job.log", log.encode()), folder)


@pytest.mark.parametrize(
    ("log", "next_time"),
    [
        (LEASE, LEASE.replace("4411", "7").replace("a.tar", "b.tar")),
        (FRAMES + "KeyError: 'lease'\n", "KeyError: 'lease'"),
        (FRAMES + "store.LeaseRevoked\n", FRAMES + "store.LeaseRevoked\n"),
        (FRAMES + "ValueError: a \"quoted\" C:\\path and ''' are in this text\n", None),
        (FRAMES + "AssertionError\n", None),
        ("step 1 loss 2.0\n2026-03-09 07:11:02 ERROR the lease on shard 4 was revoked by the server\n", None),
        (FRAMES + "ValueError: 租约已被存储服务器撤销\n", None),
        (FRAMES + "RuntimeError: CUDA error: misaligned address\n", None),
        ("luajit: fit.lua:12: the lease was revoked\nstack traceback:\n\tfit.lua:12: in main chunk\n", None),
    ],
)
def test_a_draft_matches_its_log_and_only_the_prose_is_left(tmp_path, log, next_time):
    draft(tmp_path, log)
    assert tracesift.analyze_text(next_time or log, signatures=[tmp_path]).diagnosis.id == "lease-lost"
    left = [problem.split(": ")[1] for problem in check_folder(tmp_path).problems if "also takes" not in problem]
    assert left == ["title", "explanation", "advice[1].text", "near_miss[1].log"]


def test_from_a_log_to_a_checked_signature_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.log").write_text(LEASE)
    assert CliRunner().invoke(group, ["signatures", "new", "lease-lost", "--from", "job.log"]).exit_code == 0
    (path,) = tmp_path.rglob("lease-lost.toml")
    unfinished = CliRunner().invoke(group, ["signatures", "check", str(path.parent)])
    assert (unfinished.exit_code, unfinished.output.count("fill in")) == (1, 4)
    path.write_text(re.sub('TODO: [^"]*', "The lease was renewed", path.read_text()))
    assert CliRunner().invoke(group, ["signatures", "check", str(path.parent)]).exit_code == 0


def test_a_draft_for_a_bare_assertion_leaves_other_assertions_alone(tmp_path):
    draft(tmp_path, FRAMES + "AssertionError\n")
    elsewhere = FRAMES.replace("fit.py", "score.py") + "AssertionError\n"
    assert tracesift.analyze_text(elsewhere, signatures=[tmp_path]).diagnosis.id is None


def test_a_draft_holds_no_secret(tmp_path):
    token = "hf_" + "aB3dE5fG7h" * 3 + "Jk9L"
    assert token not in draft(tmp_path, FRAMES + f"ValueError: the server refused the token {token}\n").read_text()


def test_no_file_is_replaced(tmp_path):
    (tmp_path / "lease-lost.toml").write_text("mine")
    with pytest.raises(SignatureError, match="exists"):
        draft(tmp_path, LEASE)
    assert (tmp_path / "lease-lost.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("signature_id", "log", "complaint"),
    [("../up", LEASE, "cannot be an id"), ("disk-full", LEASE, "is taken"), ("fine", "step 1 loss 2.0", "no error")],
)
def test_what_cannot_be_drafted_is_refused(tmp_path, signature_id, log, complaint):
    with pytest.raises(SignatureError, match=complaint):
        write_draft(signature_id, NamedInput("job.log", log.encode()), tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("pattern", "messages", "unreached"),
    [
        (r"lease \d+ expired|Code 2: NoLease", ["lease 4 expired"], ["Code 2: NoLease"]),
        (r"lease \d+ expired|Code 2: NoLease", ["Code 2: NoLease"], ["Code 2: NoLease"]),
        (r"lease \d+ expired|Code 2: NoLease", ["expired: Code 2: NoLease"], []),
        (r"(?i)lease (?:has )?EXPIRED|(a|b) [|] expir(?:ed|es)", [], []),
        (r"(?:WARNING|ERROR)", [], []),
    ],
)
def test_a_branch_needs_a_phrase_or_an_example_with_one(pattern, messages, unreached):
    assert list(unreached_branches(MessageRule(("expired",), pattern=pattern), messages)) == unreached


def test_check_reports_an_unreached_branch(tmp_path):
    path = draft(tmp_path, LEASE)
    path.write_text(path.read_text().replace("[[advice]]", 'pattern = "revoked|Code 2: NoLease"\n\n[[advice]]'))
    assert any("message[1].pattern: " in one and "`Code 2: NoLease`" in one for one in check_folder(tmp_path).problems)


def test_check_takes_one_file_among_others(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[project]")
    assert [problem.count("fill in") for problem in check_folder(draft(tmp_path, LEASE)).problems] == [1] * 4
