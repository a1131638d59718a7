"""A hung job's dumps give the bot the answer that they give the command."""

import pytest
from support.github_logs import OUT_OF_MEMORY, fenced
from support.hang_recordings import HEALTHY, HUNG, diagnosis_of, files_of
from support.reading import zipped


def attached(github, case):
    """As GitHub allows: a pickle only inside an archive."""
    files = dict(files_of(case))
    pickles = {name: files.pop(name) for name in list(files) if "." not in name}
    files |= {"traces.zip": zipped(pickles)} if pickles else {}
    return "It hangs after an hour.\n\n" + "\n".join(github.attach(name, data) for name, data in files.items())


@pytest.mark.parametrize("case", HUNG)
def test_attached_evidence_is_diagnosed(github, sync, case):
    github.body = attached(github, case)
    assert sync() == "posted"
    [comment] = github.comments_by()
    wanted = diagnosis_of(case)
    headline = comment.partition("<details")[0]
    assert f"`{wanted.id}`" in headline and f"rank {wanted.rank}" in headline.lower()
    assert "Not read" not in comment


@pytest.mark.parametrize("case", ["straggler-native", "mismatch-json", "loader-capture.json"])
def test_pasted_evidence_is_diagnosed(github, sync, case):
    github.body = "\n".join(fenced(data.decode().rstrip() + "\n") for _, data in files_of(case))
    assert sync() == "posted"
    assert f"`{diagnosis_of(case).id}`" in github.comments_by()[0]


@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_jobs_dumps_get_no_reply(github, sync, case):
    github.body = attached(github, case)
    assert sync() == "nothing to say"


def test_dumps_sent_in_reply_to_a_timeout_lead_the_comment(github, sync):
    github.body = fenced(dict(files_of("timeout"))["job.log"].decode())
    sync()
    github.comment(attached(github, "straggler-native"))
    assert sync() == "updated"
    assert "send_report" in github.comments_by()[0].partition("<details")[0]


def test_a_pasted_dump_that_is_cut_off_is_named_and_hides_nothing(github, sync):
    [(_, capture)] = files_of("loader-capture.json")
    github.body = fenced(capture.decode()[:500] + "\n") + fenced(OUT_OF_MEMORY)
    sync()
    [comment] = github.comments_by()
    assert "cuda-out-of-memory" in comment and "cut off" in comment
