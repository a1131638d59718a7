import pytest
from support.browser import browser, expect  # noqa: F401
from support.job_logs import OOM, steps, torchrun, traceback
from support.triage_jobs import a_week, triage, write

from tracesift.triage.html_report import render_html
from tracesift.triage.model import CitedLine, JobFailure, JobResult
from tracesift.triage.summary import summarise

JOBS = 21
ROWS = ".jobs tbody tr"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A week in which nine jobs run out of memory, in three places."""
    logs = a_week(tmp_path_factory.mktemp("week"))
    more = {f"eval-{number}.log": traceback(OOM, ("net.py", 7, "evaluate", "net(x)")) for number in range(3)}
    more["ranks.log"] = traceback(OOM, ("net.py", 9, "forward", "x @ w"), rank=1) + torchrun([-15, 1], 1, host="gpu05")
    more["cancelled.log"] = (
        steps(1, 5) + "slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT 2026-03-14T09:30:00 ***\n"
    )
    write(
        logs,
        more | {"empty.log": "", "<img src=x>.log": traceback("ValueError: <script>alert(1)</script>" + "x" * 300)},
    )
    assert triage(".", "-o", "week.html", cwd=logs).returncode == 0
    return logs / "week.html"


@pytest.fixture
def page(browser, saved):  # noqa: F811
    with browser.new_page() as page:
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(saved.as_uri())
        yield page
        assert problems == []


def test_the_folder_is_named_and_the_totals_add_up(page, saved):
    expect(page.locator("h1")).to_have_text(f"16 of {JOBS} jobs failed or hung")
    expect(page.locator(".lede")).to_have_text(f"in {saved.parent}")
    assert sum(map(int, page.locator(".totals b").all_inner_texts())) == JOBS
    assert sum(map(int, page.locator(".chart .figure b").all_inner_texts())) == 16
    expect(page.locator(ROWS)).to_have_count(JOBS)


def test_every_count_leads_to_that_many_jobs(page):
    for item in page.locator(".totals li, .chart li, .counted > li").all():
        count = int(item.locator("b, .count").first.inner_text().split()[0])
        item.locator("a").click()
        expect(page.locator(ROWS)).to_have_count(count)
        expect(page.locator(ROWS).first).to_be_in_viewport()


def test_a_cause_leads_to_the_jobs_of_all_its_groups_and_back_and_reload_work(page):
    page.locator(".chart a").first.click()
    expect(page.locator("output")).to_have_text(f"9 of {JOBS}")
    page.reload()
    expect(page.locator(ROWS)).to_have_count(9)
    page.go_back()
    expect(page.locator(ROWS)).to_have_count(JOBS)


def test_a_row_has_its_own_outcome_evidence_culprit_and_first_step(page):
    page.get_by_role("searchbox").fill("GPU05 memory")
    expect(page.locator(ROWS)).to_have_count(1)
    job, what, culprit, step = page.locator(f"{ROWS} td").all_text_contents()
    assert job.split() == ["failed", "ranks.log"]
    assert f"line 8 {OOM}" in what
    assert culprit == "rank 1 on gpu05 net.py:9 in forward"
    assert len(step) > 20
    page.get_by_role("combobox").select_option("stopped")
    expect(page.locator("output")).to_have_text(f"0 of {JOBS}")


def test_a_phone_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 360, "height": 700})
    for row in page.locator(ROWS).all():
        row.scroll_into_view_if_needed()
        assert row.evaluate("row => row.scrollWidth") <= 360
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_without_scripts_every_job_shows_and_a_cause_leads_to_its_first(browser, saved):  # noqa: F811
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(saved.as_uri())
        expect(page.locator(ROWS)).to_have_count(JOBS)
        expect(page.get_by_role("searchbox")).to_be_hidden()
        page.locator(".chart a", has_text="KeyError").click()
        expect(page.locator(ROWS, has_text="key-elm.log")).to_be_in_viewport()


def test_ten_thousand_jobs_are_paged_and_all_can_be_found(page, tmp_path):
    def job(number):
        name, title = f"slurm-{number}.out", f"E{number % 40}Error: no"
        failure = JobFailure(f"v2-{number % 400:012x}", None, title, exception=title.partition(":")[0])
        return JobResult(
            name, (name,), "job-id", "failed", "failed", title, failure, evidence=CitedLine(name, 1, title)
        )

    (tmp_path / "big.html").write_text(render_html(summarise(map(job, range(10_000)), ["logs"], None, ())))
    page.goto((tmp_path / "big.html").as_uri())
    expect(page.locator("output")).to_have_text("All 10,000, the first 100 shown")
    page.get_by_text("30 more causes").click()
    page.locator(".chart a").last.click()
    for shown in (100, 200):
        expect(page.locator(ROWS)).to_have_count(shown)
        page.get_by_role("button", name="Show more").click()
    expect(page.locator("output")).to_have_text("250 of 10,000")
    page.get_by_role("link", name="All 10,000 jobs").click()
    page.get_by_role("searchbox").fill("slurm-9999.")
    expect(page.locator(ROWS)).to_have_count(1)
