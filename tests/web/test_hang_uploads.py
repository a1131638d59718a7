"""A hung job's dumps give the site the answer that they give the command."""

import json

import pytest
from support.browser import browser, expect  # noqa: F401
from support.hang_recordings import HEALTHY, HUNG, diagnosis_of, files_of
from support.server import multipart
from support.site import submit, verdict


@pytest.mark.parametrize("case", HUNG + HEALTHY)
def test_the_api(server, case):
    found = json.loads(server.request("POST", "/api/analyze", *multipart(files=files_of(case))).text)["diagnosis"]
    wanted = diagnosis_of(case)
    assert (found["id"] is None) == (case in HEALTHY)
    assert [found[key] for key in ("outcome", "id", "rank")] == [wanted.outcome, wanted.id, wanted.rank]


@pytest.mark.parametrize("case", HUNG)
def test_picked_files_are_diagnosed_also_after_a_reload(visit, case):
    page = visit()
    uploads = [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files_of(case)]
    page.set_input_files("#file", uploads)
    submit(page)
    page.reload()
    submit(page)
    expect(verdict(page)).to_contain_text(diagnosis_of(case).title.replace("`", ""))


def test_a_pasted_capture(server):
    [(_, capture)] = files_of("loader-capture.json")
    reply = server.request("POST", "/", *multipart(b"\r\n" + capture.replace(b"\n", b"\r\n")))
    assert 'href="/signatures/worker-stuck"' in reply.text
