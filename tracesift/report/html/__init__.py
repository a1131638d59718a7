"""The report as one self-contained HTML file."""

import hashlib
import re

from markupsafe import Markup

from tracesift.model.report import Report
from tracesift.report.html.page import environment, load_assets, render_page
from tracesift.report.html.view import view_report

REPORT_ASSETS = ("base.css", "report.css", "report.js")


class HtmlReport:
    """Renders the pictures, which are most of the work, once for both the file and the web form's page."""

    def __init__(self, report: Report) -> None:
        self._view = view = view_report(report)
        template = environment().get_template("report_pictures.html")
        self._pictures = {
            shown.anchor: Markup(template.render(view=view, shown=shown, level=2 if shown is view.headline else 4))
            for shown in (view.headline, *view.others)
        }

    def body(self, catalogue: str | None = None) -> Markup:
        """The report without a page around it. Signature ids link below `catalogue`."""
        template = environment().get_template("report_body.html")
        return Markup(template.render(view=self._view, pictures=self._pictures, catalogue=catalogue))

    def file(self) -> str:
        title = self._view.report.diagnosis.title
        return render_page("report.html", load_assets(*REPORT_ASSETS), title=title, body=self.body())

    def file_name(self) -> str:
        """`tracesift-job-8812-cuda-out-of-memory-3fa9c1.html`: the hash tells apart two pastes that fail alike."""
        report, diagnosis = self._view.report, self._view.report.diagnosis
        log = re.split(r"[/\\]", report.sources[0].name)[-1].partition(".")[0] if report.sources else ""
        what = diagnosis.id or (diagnosis.exception or diagnosis.outcome).rpartition(".")[2]
        digest = hashlib.sha256(f"{report.sources}{self._view.markdown}".encode(errors="replace")).hexdigest()
        return "-".join(re.findall("[A-Za-z0-9_]+", f"tracesift {log[:40]} {what[:40]} {digest[:6]}")) + ".html"


def render_html(report: Report) -> str:
    return HtmlReport(report).file()
