"""A real headless Chromium against the running server."""

import gzip
import subprocess
import sys

import pytest
from support.browser import browser, expect  # noqa: F401
from support.site import submit, verdict

from tracesift.resources import data_folder

MARKUP = "</textarea><script>window.ran=1</script><img src=/probe onerror=window.ran=1>`<svg>`{{7*7}}"


@pytest.mark.parametrize("scripts", [True, False])
def test_paste_then_edit_and_resubmit(visit, sample, scripts):
    page = visit(java_script_enabled=scripts)
    submit(page, sample("cuda-oom").decode())
    expect(verdict(page)).to_contain_text("cuda-out-of-memory")
    expect(page.locator(".next li").first).to_be_in_viewport()
    assert "CUDA out of memory" in page.input_value("#log")
    submit(page, sample("healthy").decode())
    expect(verdict(page)).to_contain_text("no failure found")


def test_upload(visit, sample):
    page = visit(java_script_enabled=False)
    archive = {"name": "job.log.gz", "mimeType": "application/gzip", "buffer": gzip.compress(sample("loader-hang"))}
    page.set_input_files("#file", archive)
    submit(page)
    expect(verdict(page)).to_contain_text("semaphore-deadlock")
    expect(page.locator(".sources")).to_contain_text("job.log")


def test_a_sample_and_an_evidence_link_without_scripts(visit, sample):
    page = visit(java_script_enabled=False)
    page.get_by_role("link", name="One rank fails").click()
    expect(page.locator(".ranks .culprit")).to_have_count(1)
    link = page.locator(".evidence a").first
    number = link.inner_text().removeprefix("line ")
    link.click()
    target = page.locator(".row:target")
    expect(target).to_be_in_viewport()
    expect(target.locator(".number")).to_have_text(number)
    assert target.locator("mark").inner_text().strip() in sample("rank-failure").decode().split("\n")[int(number) - 1]


def test_library_frames_unfold_and_one_stack_can_be_picked_without_scripts(visit):
    page = visit("/?sample=loader-hang.log", java_script_enabled=False)
    folded = page.locator(".library").first
    expect(folded.locator(".frame").first).to_be_hidden()
    folded.locator("summary").press("Enter")
    expect(folded.locator(".frame").first).to_be_visible()
    page.locator('.picker [value="B"]').check()
    expect(page.locator(".row.sB").first).to_have_css("opacity", "1")
    expect(page.locator(".row.sA:not(.sB)").first).not_to_have_css("opacity", "1")


def test_by_keyboard_alone(visit):
    page = visit()
    for key in ("Tab", "Enter", "Tab"):  # the skip link, then the paste box
        page.keyboard.press(key)
    page.keyboard.insert_text("RuntimeError: CUDA out of memory.")
    page.keyboard.press("Control+Enter")
    expect(verdict(page)).to_contain_text("cuda-out-of-memory")


def test_markup_in_a_log_stays_text(visit):
    log = (
        f'Traceback (most recent call last):\n  File "<b>a</b>.py", line 1, in f\n    {MARKUP}\nValueError: {MARKUP}\n'
    )
    page = visit()
    submit(page, log)
    expect(page.locator(".row mark").first).to_contain_text(MARKUP)
    assert page.evaluate("window.ran") is None
    assert page.locator("main img, main script").count() == 0
    assert page.input_value("#log") == log


def test_copy_markdown(visit):
    page = visit("/?sample=cuda-oom.log", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="Copy Markdown").click()
    expect(page.get_by_role("link", name="Copied")).to_be_visible()
    assert "`cuda-out-of-memory`" in page.evaluate("navigator.clipboard.readText()")


def test_without_scripts_the_markdown_is_shown_and_the_report_is_saved(visit, tmp_path):
    page = visit("/?sample=cuda-oom.log", java_script_enabled=False)
    with page.expect_download() as download:
        page.get_by_role("link", name="Save").click()
    download.value.save_as(tmp_path / "saved.html")
    page.get_by_role("link", name="Copy Markdown").click()
    expect(page.locator("#markdown-text")).to_be_in_viewport()
    expect(verdict(visit((tmp_path / "saved.html").as_uri()))).to_contain_text("cuda-out-of-memory")


def test_the_command_lines_file_is_styled_in_light_and_dark(visit, tmp_path):
    log, output = data_folder("samples") / "loader-hang.log", tmp_path / "report.html"
    subprocess.run([sys.executable, "-m", "tracesift", "analyze", log, "--format", "html", "-o", output], check=True)
    backgrounds = [
        visit(output.as_uri(), color_scheme=scheme).evaluate("getComputedStyle(document.body).backgroundColor")
        for scheme in ("light", "dark")
    ]
    assert backgrounds[0] != backgrounds[1]


def test_nothing_overflows_a_phone(visit):
    page = visit(viewport={"width": 340, "height": 700})
    samples = [f"/?sample={name}.log" for name in ("loader-hang", "rank-failure", "healthy")]
    for address in ["/", "/signatures", "/signatures?q=nccl+tiemout", "/signatures/cuda-out-of-memory", *samples]:
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address
