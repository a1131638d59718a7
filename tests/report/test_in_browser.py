"""The saved report in Chromium, at desktop and phone widths."""

from dataclasses import replace

import pytest
from support.browser import browser, expect  # noqa: F401
from support.job_logs import SAMPLES
from support.reports import REDUCE, discussion, incident, lines, report, stuck_worker, with_cause

import tracesift
from tracesift.model.log import Source
from tracesift.model.report import Wait
from tracesift.report.html import HtmlReport, render_html

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 640}


@pytest.fixture
def show(browser, tmp_path):  # noqa: F811
    contexts, errors = [], []

    def opened(report, viewport=DESKTOP, **options):
        path = tmp_path / "report.html"
        path.write_text(render_html(report), encoding="utf-8")
        contexts.append(browser.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not errors


@pytest.mark.parametrize("scripts", [True, False])
def test_every_run_opens_from_the_list_with_its_own_lines(show, scripts):
    page = show(discussion(), java_script_enabled=scripts)
    expect(page.locator("#i3")).to_be_hidden()
    for number in (2, 3, 4):
        page.locator(f".runs a[href='#i{number}']").click()
        expect(page.locator(f"#i{number} .verdict")).to_be_in_viewport()
        expect(page.locator(f"#i{number} .row.cited")).to_contain_text(f"text {10 * number - 7}")


def test_lines_that_are_at_hand_expand(show):
    page = show(stuck_worker())
    expect(page.locator("#i1-l15")).to_be_hidden()
    page.locator(".fold:has(#i1-l15) > summary").click()
    expect(page.locator("#i1-l15")).to_be_visible()
    expect(page.locator(".gap")).to_have_count(0)


def test_a_victims_line_is_not_called_the_culprits_code(show):
    card = show(tracesift.analyze(SAMPLES / "silent-rank.log")).locator(".facts.card")
    expect(card).to_contain_text("Rank 2")
    expect(card).to_contain_text("the place of a rank that waited")
    expect(card).not_to_contain_text("Your code")


def test_a_rank_without_a_file_differs_from_a_silent_one(show):
    page = show(report(incident(ranks={0: "victim", 1: "silent", 2: "unseen"})))
    expect(page.locator(".key li")).to_contain_text(["Printed nothing about it 1", "No output in this input 2"])
    expect(page.locator(".ranks .rank").last).to_be_visible()
    assert page.locator(".ranks .rank").last.bounding_box()["width"] > 30


def test_a_phones_first_screen_has_the_culprit_and_the_place(show):
    page = show(stuck_worker(), PHONE)
    expect(page.locator(".facts .who")).to_be_in_viewport(ratio=1)
    expect(page.locator(".facts .at")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_nothing_is_wider_than_the_screen(show, viewport):
    wide = incident("W" * 150, lines=lines(10, 100, "/a/long/path" * 40), label="L" * 80)
    page = show(report(stuck_worker().incidents[0], wide, relation="trials"), viewport)
    edge = page.evaluate(
        "Math.max(...[...document.querySelectorAll('main *')].map(e => e.getBoundingClientRect().right))"
    )
    assert edge <= viewport["width"]


def test_the_chain_is_drawn_down_to_the_one_that_holds_the_job(show):
    links = show(stuck_worker()).locator(".chain strong")
    expect(links).to_have_text(["ranks 0, 2-62", "rank 1", "pid 22514"])
    first, second, last = links.evaluate_all("all => all.map(link => getComputedStyle(link).backgroundColor)")
    assert first == second != last


def test_a_chain_that_ends_at_a_victim_marks_nobody(show):
    waits = (Wait("rank 0", "waits in all_reduce", ranks=(0,), frame=REDUCE),)
    hang = with_cause(incident(waits=waits), frame=REDUCE, frame_of="a rank that waited")
    page = show(report(hang))
    expect(page.locator(".chain li")).to_have_count(1)
    expect(page.locator(".at-fault")).to_have_count(0)


@pytest.mark.parametrize("scripts", [True, False])
def test_an_evidence_link_into_a_dimmed_stack_lands_on_a_readable_line(show, scripts):
    page = show(stuck_worker(), java_script_enabled=scripts)
    page.locator(".picker input[value=B]").check()
    expect(page.locator("#i1-l31")).to_have_css("opacity", "0.25")
    page.locator(".evidence a").click()
    expect(page.locator("#i1-l31")).to_have_css("opacity", "1")
    expect(page.locator("#i1-l31")).to_be_in_viewport()


def test_saved_reports_are_named_after_their_log_and_failure():
    first = replace(stuck_worker(), sources=(Source("runs/job-8812.err", 60, 900),))
    second = replace(first, sources=(Source("runs/job-8812.err", 61, 950),))
    names = {HtmlReport(one).file_name() for one in (first, second)}
    assert len(names) == 2
    assert all(name.startswith("tracesift-job-8812-worker-stuck-") for name in names)
