"""What the form sends, and what it gives back after Back or a reload."""

import random

import pytest
from support.browser import browser, expect  # noqa: F401
from support.site import submit, verdict

OOM = "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
BARS = "start\n" + "".join(f"\r{n}%|##  | {n}/100 [00:01<00:09, 9it/s]" for n in range(30)) + "\nsaving\n" + OOM


@pytest.fixture
def write(tmp_path):
    def write_file(name, data):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write_file


def pick(page, *paths):
    page.set_input_files("#file", paths)


def drop(page, *paths):
    """As the desktop does it: only such a drop can carry a folder."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 100, "data": data})


def listed(page):
    return page.locator("[data-inputs] li > :first-child")


def analyzed(page):
    return page.locator(".sources li code")


def evidence_line(page):
    return page.locator(".evidence a").first


@pytest.mark.parametrize(("add", "scripts"), [(pick, True), (drop, True), (pick, False)])
def test_a_sample_is_not_mixed_into_the_visitors_own_job(visit, sample, write, add, scripts):
    page = visit("/?sample=cuda-oom.log", java_script_enabled=scripts)
    add(page, write("mine.log", sample("healthy")))
    if scripts:
        expect(listed(page)).to_have_text(["mine.log"])
        expect(page.locator("[data-status]")).to_contain_text("taken off the list")
    submit(page)
    expect(analyzed(page)).to_have_text(["mine.log"])
    expect(verdict(page)).not_to_contain_text("memory")


@pytest.mark.parametrize("add", [pick, drop])
def test_a_file_joins_the_paste_and_nothing_is_sent_unasked(visit, sample, write, add):
    page = visit()
    submit(page, OOM)
    address = page.url
    add(page, write("job.out", sample("healthy")))
    expect(listed(page)).to_have_text(["Pasted text", "job.out"])
    expect(listed(page).last).to_be_in_viewport()
    assert (page.url, page.input_value("#log")) == (address, OOM)
    submit(page)
    expect(analyzed(page)).to_have_count(2)
    expect(verdict(page)).to_contain_text("cuda-out-of-memory")


def test_files_add_up_and_each_input_can_be_removed(visit, write):
    page = visit()
    page.fill("#log", "KeyError: 'lr'\n")
    pick(page, write("a.log", "step 1\n"), write("b.log", "step 2\n"))
    drop(page, write("c.log", OOM))
    expect(listed(page)).to_have_text(["Pasted text", "a.log", "b.log", "c.log"])
    page.get_by_role("button", name="Remove Pasted text").click()
    page.get_by_role("button", name="Remove a.log").click()
    submit(page)
    expect(analyzed(page)).to_have_text(["b.log", "c.log"])
    expect(listed(page)).to_have_text(["b.log", "c.log"])


def test_the_same_file_is_listed_once_but_its_namesake_is_kept(visit, write):
    page = visit()
    first = write("0/stderr.log", OOM)
    pick(page, first)
    pick(page, first)
    expect(page.locator("[data-status]")).to_contain_text("already on the list")
    pick(page, write("1/stderr.log", "step 1\n"))
    submit(page)
    expect(analyzed(page)).to_have_count(2)


def test_a_dropped_folder_is_read_as_the_command_reads_it(visit, write, tmp_path):
    write("job/rank0/stderr.log", "step 1\n")
    write("job/rank1/stderr.log", OOM)
    write("job/plot.png", PNG)
    write("job/train.py", "print('KeyError: lr')\n")
    page = visit()
    drop(page, tmp_path / "job")
    expect(listed(page)).to_have_text(["job/plot.png", "job/rank0/stderr.log", "job/rank1/stderr.log", "job/train.py"])
    submit(page)
    expect(analyzed(page)).to_have_text(["job/rank0/stderr.log", "job/rank1/stderr.log"])
    expect(page.locator("main")).to_contain_text("plot.png")


def test_a_log_that_grows_after_it_was_chosen_is_still_sent(visit, write):
    page = visit()
    pick(page, write("job.log", OOM))
    page.wait_for_function("() => tabStorage.visits()[0]?.files[0]?.key")
    write("job.log", OOM + "more\n")
    submit(page)
    expect(verdict(page)).to_contain_text("cuda-out-of-memory")


def test_a_file_that_is_too_large_is_refused_before_it_is_sent(visit, tmp_path):
    with (tmp_path / "big.log").open("wb") as file:
        file.truncate(33 << 20)
    page = visit()
    pick(page, tmp_path / "big.log")
    page.get_by_role("button", name="Analyze").click()
    expect(page.get_by_role("alert")).to_contain_text("That is more than 32 MB")


def test_back_and_reload_bring_back_the_report_and_resend_nothing(visit, write):
    page = visit()
    pick(page, write("job.out", "step 1\n"))
    submit(page, OOM)
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    evidence_line(page).click()
    page.locator('main a[href="/signatures/cuda-out-of-memory"]').first.click()
    expect(page.get_by_role("heading", name="What it looks like")).to_be_visible()
    for step in (page.go_back, page.reload, page.go_back, page.reload):
        step()
        expect(verdict(page)).to_contain_text("cuda-out-of-memory")
        expect(page.locator("#log")).to_have_value(OOM)
        expect(listed(page)).to_have_text(["Pasted text", "job.out"])
    page.go_back()
    expect(page.get_by_role("heading", name="Why did the job")).to_be_visible()
    expect(page.locator("#log")).to_have_value(OOM)
    page.go_forward()
    assert posts == []
    submit(page)
    expect(page.locator(".sources")).to_contain_text("job.out")


def test_a_report_that_came_back_still_works(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    submit(page, OOM)
    title = page.title()
    page.reload()
    page.get_by_role("link", name="Copy Markdown").click()
    expect(page.get_by_role("link", name="Copied")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Save").click()
    assert page.title() == title and "cuda-out-of-memory" in download.value.suggested_filename


@pytest.mark.parametrize("start", ["/", "/?sample=cuda-oom.log"])
def test_an_edit_outlives_a_reload_and_new_log(visit, start):
    page = visit(start)
    if start == "/":
        submit(page, OOM)
    page.fill("#log", "an edit\n")
    page.reload()
    expect(page.locator("#log")).to_have_value("an edit\n")
    page.get_by_role("link", name="New log").click()
    expect(page.locator("#log")).to_have_value("")
    page.locator("[data-history] a").click()
    expect(page.locator("#log")).to_have_value("an edit\n")


def test_only_that_tab_keeps_it_and_it_can_forget(visit):
    page = visit()
    submit(page, OOM)
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("[data-status]")).to_contain_text("only in the tab that made it")
    assert "Tried to allocate" not in other.content() + other.input_value("#log")
    assert page.context.storage_state(indexed_db=True) == {"cookies": [], "origins": []}
    page.get_by_role("link", name="New log").click()
    page.get_by_role("button", name="Forget").click()
    assert "memory" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_long_paste_comes_back(visit):
    log = f"step 1: {'loss is fine, ' * 400}\n" * 60 + OOM
    page = visit()
    submit(page, log)
    page.reload()
    expect(listed(page)).to_have_text(["Pasted text"])
    assert page.input_value("#log") == log


def test_a_file_too_large_to_keep_is_not_left_out_in_silence(visit, write):
    noise = random.Random(0).randbytes(5 << 20).hex(" ", 4).replace("a", "\n")
    page = visit()
    pick(page, write("big.log", noise + "\n" + OOM), write("small.log", "step 1\n"))
    submit(page)
    page.reload()
    expect(verdict(page)).to_contain_text("cuda-out-of-memory")
    page.get_by_role("button", name="Analyze", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("big.log was not kept")


def test_a_refused_input_comes_back_too(visit, write):
    page = visit()
    pick(page, write("plot.png", PNG))
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("plot.png")
    page.reload()
    expect(listed(page)).to_have_text(["plot.png"])


def test_the_form_works_where_the_browser_refuses_storage(visit, write):
    page = visit("/signatures")
    page.add_init_script("Object.defineProperty(window, 'sessionStorage', { get() { throw new Error('denied') } })")
    page.goto("/")
    pick(page, write("job.out", "step 1\n"))
    submit(page, OOM)
    expect(analyzed(page)).to_have_count(2)
    expect(page.locator("#log")).to_have_value(OOM)


def test_a_pasted_progress_bar_keeps_the_files_line_numbers(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    page.evaluate("text => navigator.clipboard.writeText(text)", BARS)
    page.press("#log", "Control+v")
    for _ in range(2):
        submit(page)
        expect(evidence_line(page)).to_have_text("line 4")
        page.reload()


@pytest.mark.parametrize("scripts", [True, False])
def test_resubmitting_a_log_with_progress_bars_keeps_its_line_numbers(visit, sample, scripts):
    assert b"\r" in sample("script-error").replace(b"\r\n", b"")
    page = visit("/?sample=script-error.log", java_script_enabled=scripts)
    line = evidence_line(page).inner_text()
    submit(page)
    expect(evidence_line(page)).to_have_text(line)
    submit(page, page.input_value("#log") + "an edit\n")
    expect(evidence_line(page)).to_have_text(line)


def test_a_logs_own_return_sign_stays(visit):
    page = visit()
    submit(page, "KeyError: 'a␍b'\n")
    submit(page)
    expect(verdict(page)).to_contain_text("a␍b")
