"""The report page shows what a Report holds, whatever its size or content."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from support.reports import incident, lines, report

from tracesift.model.log import Line, Source, Writer
from tracesift.model.report import Culprit, Diagnosis, Finding, Incident, Moment, Progress, Report, Wait
from tracesift.model.signature import Advice
from tracesift.model.stacks import Frame, Stack
from tracesift.report.html import render_html
from tracesift.report.html.ranks import MAX_CELLS, Cell, rank_grid
from tracesift.report.html.view import MAX_INCIDENTS


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self._pieces, self._hidden = [], [], False
        self.source = render_html(report)
        self.feed(self.source)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._hidden = tag in ("style", "script", "textarea", "title")

    def handle_data(self, data):
        if not self._hidden:
            self._pieces.append(data)

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]

    def dead_links(self):
        ids = self.values("id")
        assert len(ids) == len(set(ids))
        return {link[1:] for link in self.values("href") if link.startswith("#")} - set(ids)


def test_a_report_without_incidents():
    progress = Progress("step 9 of 9", lines(1)[0])
    page = Page(Report(Diagnosis("no-failure-found", "No failure found"), (), (), progress=progress))
    assert "No failure found" in page.text and "step 9 of 9" in page.text
    assert not page.dead_links()


def test_everything_that_an_incident_says_is_shown_in_order():
    kept = lines(40)
    frame = Frame("train.py", 7, "fit", "loss = step()", user=True)
    advice = (Advice("fix", "Lower `batch`."),)
    findings = (
        Finding("oom", "Out of memory", "medium", kept[5:6], "cause", explanation="It is full.", remarks=("The sum.",), advice=advice, frame=frame, fault="configuration", retry="no"),
        Finding("old", "An old error", "high", kept[1:2], "survived"),
        Finding("peer", "Lost a peer", "high", kept[20:21], "symptom", ranks=(0, 1, 3)),
    )  # fmt: skip
    full = incident(
        "Rank 2 is out of memory",
        lines=kept,
        findings=findings,
        stacks=(Stack((frame,), kept[3:6], "OutOfMemoryError", integrity="cut-off", activity="allocates"),),
        culprit=Culprit(2, "It failed first.", "node-b", 77, "The launcher blames rank 0."),
        ranks={0: "victim", 1: "victim", 2: "culprit", 3: "victim", 4: "silent"},
        progress=Progress("step 6", kept[0], "last.pt", kept[30], 600),
        remarks=("A gap in the numbering.",),
        unplaced=kept[12:13],
    )
    page = Page(report(full, notes=("job.log: a line was clipped",)))
    expected = [
        "oom medium confidence", "Rank 2 is out of memory", "Rank 2 on node-b, pid 77", "It failed first.",
        "train.py:7", "step 6", "last.pt", "Stalled for", "will not help", "configuration", "It is full.", "The sum.",
        "A gap in the numbering.", "The launcher blames rank 0.", "Next steps", "Lower batch.",
        "Evidence", "It led to", "Lost a peer", "ranks 0, 1, 3", "Survived An old error", "a line was clipped",
        "2 culprit", "4 printed nothing about it", "allocates", "cut off", "OutOfMemoryError", "?text 12", "Unplaced: 1 line",
    ]  # fmt: skip
    rest = page.text
    for text in expected:
        assert text in rest
        rest = rest.partition(text)[2]
    assert "<code>batch</code>" in page.source
    assert not page.dead_links()


def test_the_headline_leads_and_a_repeat_is_folded():
    page = Page(report(incident("Other"), incident("Stuck", 10), incident("Stuck", 20, same_as=1), headline=2))
    assert page.source.count("<article") == 3
    assert page.text.index("Stuck") < page.text.index("Other")
    assert ["open" in attributes for _, attributes in page.tags if attributes.get("class") == "run"] == [True, False]
    assert not page.dead_links()


def test_runs_past_the_limit_are_counted():
    page = Page(report(*(incident(f"Fault {n}", 10 * n) for n in range(MAX_INCIDENTS + 40))))
    assert page.source.count("<article") == MAX_INCIDENTS
    assert "Not on this page: 40 more runs" in page.text
    assert not page.dead_links()


def test_lines_carry_the_letters_of_their_stacks():
    kept = lines(4)
    stacks = (Stack((Frame("a.py", 1, "f"),), (kept[0], kept[2])), Stack((Frame("b.py", 1, "g"),), kept[1:3]))
    page = Page(report(incident(lines=kept, stacks=stacks, findings=(), untangled=True)))
    rows = [name.split()[1:] for name in page.values("class") if name.split()[0] == "row"]
    assert rows == [["sA"], ["sB"], ["sA", "sB", "torn"], []]


def test_names_are_not_claimed_unless_proven():
    stack = Stack((Frame("a.py", 1, "f"),), lines(1), names=("Process-1", "Process-2"))
    assert "among Process-1, Process-2" in Page(report(incident(stacks=(stack,)))).text
    assert "among" not in Page(report(incident(stacks=(replace(stack, names_proven=True),)))).text


def test_a_huge_incident_gives_a_small_page_that_says_what_it_left_out():
    kept = tuple(Line("job.log", n + 1, "x" * 200, n, Writer(str(n % 10_000), n % 10_000)) for n in range(200_000))
    deep = tuple(Frame("deep.py", n, f"f{n}") for n in range(3000))
    stacks = [Stack(deep, kept[:150_000], count=9000, writers=tuple(line.writer for line in kept[:10_000:2]))]
    stacks += [Stack((Frame("a.py", n, f"odd{n}"),), kept[150_000 + n : 150_001 + n]) for n in range(2000)]
    cause = Finding(
        "big", "Big", "high", kept[151_999:160_000], message="m\n" * 500_000, ranks=tuple(range(0, 10_000, 2))
    )
    ranks = {rank: "victim" if rank % 2 else "failed" for rank in range(10_000)} | {9999: "culprit"}
    huge = incident(
        lines=kept, stacks=tuple(stacks), findings=(cause,) * 50, ranks=ranks, unplaced=kept[-30_000:], untangled=True
    )
    page = Page(report(huge, notes=("note",) * 5000))
    assert len(page.source) < 500_000
    for words in ["1,985 more distinct stacks", "2,952 frames left out", "38 more findings", "4,980 more notes"]:
        assert words in page.text
    assert "9999 culprit" in page.text and "odd1999" in page.text
    assert not page.dead_links()


def test_a_large_grid_folds_runs_and_keeps_the_culprit():
    grid = rank_grid(dict.fromkeys(range(10_000), "victim") | {4321: "culprit"})
    assert grid.cells == [Cell(0, 4320, "victim"), Cell(4321, 4321, "culprit"), Cell(4322, 9999, "victim")]
    assert len(rank_grid(dict.fromkeys(range(MAX_CELLS), "failed")).cells) == MAX_CELLS


@pytest.mark.parametrize("text", ['"><x-log a="`<x-log>`</textarea></title></style>', "\x1b[2J\x00\u202e\udc80"])
def test_every_field_is_only_text(text):
    line = Line(text, 1, text, 0, Writer(text, host=text, name=text))
    frame = Frame(text, 1, text, text, user=True)
    cause = Finding(
        text, text, "low", (line,), explanation=text, remarks=(text,), advice=(Advice("fix", text),), exception=text,
        message=f"{text}\n{text}", frame=frame, origin=text, frame_of=text, package=text, hosts=(text,),
        sources=(text, f"https://example.org/{text}"),
    )  # fmt: skip
    stack = Stack(
        (Frame(text, 1, text),) * 3 + (frame,), (line,), text, text, origin=text, names=(text,), activity=text
    )
    findings = (cause, replace(cause, standing="independent"))
    hostile = Incident("failed", text, findings, (stack,), (line,), Culprit(1, text, text, 1, text), {}, Progress(text, line, text, line), (text,))  # fmt: skip
    hostile = replace(
        hostile,
        label=text,
        progress=hostile.progress._replace(checkpoint_caveat=text),
        timeline=(Moment("end", text, text, line),),
        waits=(Wait(text, text, text, host=text, frame=frame),),
    )
    sources = (Source(text, 1, 1),) * 2
    page = Page(Report(Diagnosis("failed", text, incident=0), (hostile,) * 12, sources, (text,), summary=text))
    assert "x-log" not in {tag for tag, _ in page.tags}
    assert not page.values("a")
    assert not re.search("[\x1b\x00\u202e]", page.text)
    assert page.source.encode()


def test_the_file_needs_nothing_else():
    page = Page(report(incident()))
    assert not page.values("src")
    assert all(link.startswith(("#", "data:")) for link in page.values("href"))
    assert any("default-src 'none'" in content for content in page.values("content"))
