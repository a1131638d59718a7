"""The catalogue's pages, in a browser."""

import pytest
from support.browser import browser, expect  # noqa: F401

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nRuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB'


def search(page, query):
    page.get_by_role("searchbox").fill(query)
    with page.expect_navigation():
        page.get_by_role("searchbox").press("Enter")


@pytest.mark.parametrize(
    ("query", "found", "marked"),
    [
        ("CUDA out of memory", "cuda-out-of-memory", "out of memory"),
        (TRACEBACK, "cuda-out-of-memory", "out of memory"),
        ("Xid 79", "gpu-fell-off-bus", "Xid"),
        ("segmantation falt", "segmentation-fault", "egmentation"),
    ],
)
def test_the_right_entry_is_first_and_shows_what_matched(visit, query, found, marked):
    page = visit("/signatures")
    search(page, query)
    first = page.locator(".hits li").first
    expect(first.locator("mark").first).to_contain_text(marked)
    first.get_by_role("link").click()
    assert page.url.endswith(f"/signatures/{found}")


def test_a_correction_is_named(visit):
    expect(visit("/signatures?q=cdua+memory").get_by_role("status")).to_have_text("Read “cdua” as “cuda”.")


@pytest.mark.parametrize("scripts", [True, False])
def test_analyze_the_whole_log_keeps_what_was_typed(visit, scripts):
    query = "</textarea><zzzz> & qqqq\nxxxx"
    page = visit("/signatures", java_script_enabled=scripts)
    page.get_by_role("searchbox").fill(query)
    page.get_by_role("button", name="Search").click()
    expect(page.locator("main")).to_contain_text("Nothing matches")
    page.get_by_role("button", name="Analyze the whole log").click()
    expect(page.locator("#log")).to_have_value(query)
    page.reload()
    expect(page.locator("#log")).to_have_value(query)


def test_a_whole_log_in_the_search_box_goes_to_the_form(visit):
    log = f"step 1: {'fine ' * 100}\n" * 20 + TRACEBACK
    page = visit("/signatures")
    search(page, log)
    expect(page.locator("#log")).to_have_value(log)
    assert "step" not in page.url


def test_advice_opens_with_the_common_case_under_plain_headings(visit):
    page = visit("/signatures/cuda-out-of-memory")
    expect(page.locator(".advice h3").first).to_have_text("In most cases")
    expect(page.locator(".advice li").first).to_contain_text("batch size")
    expect(page.get_by_role("heading", name="If another process holds much of the GPU")).to_be_visible()


def test_the_index_leads_to_an_area_and_related_links_have_titles(visit):
    page = visit("/signatures")
    page.get_by_role("navigation", name="Areas").get_by_role("link", name="Hardware").click()
    expect(page.get_by_role("heading", name="Hardware")).to_be_in_viewport()
    page.goto("/signatures/cuda-out-of-memory")
    page.locator(".related").get_by_role("link", name="A cuBLAS call failed").click()
    assert page.url.endswith("/cublas-failure")
