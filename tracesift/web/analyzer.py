"""What the worker processes do. They render too, because a report can be far larger than its page."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import tracesift
from tracesift.catalogue.search import Recognised, recognise
from tracesift.model.limits import Limits
from tracesift.model.report import Report
from tracesift.report.html import HtmlReport
from tracesift.report.json_report import render_json
from tracesift.report.markdown import render_markdown
from tracesift.signatures import load_database
from tracesift.web.samples import offered_samples

Logs = Sequence[tuple[str, bytes]]


class RenderedReport(NamedTuple):
    title: str
    body: str  # HTML
    download: str  # the self-contained file as a data: address, so that saving it asks nothing of the server
    file_name: str


class Analyzer(NamedTuple):
    signatures: tuple[Path, ...]
    limits: Limits

    def report(self, logs: Logs) -> Report:
        inputs = [tracesift.NamedInput(name, data) for name, data in logs]
        return tracesift.analyze(*inputs, signatures=self.signatures, limits=self.limits)

    def json(self, logs: Logs) -> str:
        return render_json(self.report(logs))

    def markdown(self, logs: Logs) -> str:
        return render_markdown(self.report(logs))

    def page(self, logs: Logs, catalogue: str) -> RenderedReport:
        report = self.report(logs)
        html = HtmlReport(report)
        download = "data:text/html;charset=utf-8;base64," + base64.b64encode(html.file().encode()).decode()
        return RenderedReport(report.diagnosis.title, html.body(catalogue), download, html.file_name())

    def recognise(self, query: str) -> list[Recognised]:
        return recognise(query, load_database(self.signatures))

    def warm_up(self) -> None:
        """Modules, patterns and templates load on first use, which should not be a visitor's."""
        for sample in offered_samples().values():
            self.page([(sample.name, sample.path.read_bytes())], catalogue="")
