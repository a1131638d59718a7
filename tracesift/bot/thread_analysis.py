"""Analyzes a thread, post by post, and decides what is worth a reply."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tracesift import NamedInput
from tracesift.bot.attachments import Attachment, Downloader, FetchError, find_attachments
from tracesift.bot.posts import Post, bare_line, without_quoted_replies
from tracesift.bot.settings import BotSettings
from tracesift.errors import InputError
from tracesift.model.report import Finding, Incident, Report
from tracesift.model.signature import CONFIDENCE_ORDER, Confidence

Analyze = Callable[[Sequence[NamedInput]], Report]

MAX_ATTACHMENTS = 32
MAX_DOWNLOAD_BYTES = 100 * 2**20


class Unread(NamedTuple):
    """An attachment, or a whole post, that is missing from the diagnosis."""

    name: str
    reason: str  # our own prose
    detail: str = ""  # may hold a stranger's text
    attachment: Attachment | None = None
    transient: bool = False


class ThreadAnalysis(NamedTuple):
    reports: tuple[Report, ...]  # one for each post that has something to show
    findings: tuple[Finding, ...]  # those that earned a reply
    unread: tuple[Unread, ...]
    attachments: tuple[str, ...]  # ids of those behind the reports
    request: Post | None  # the latest /tracesift

    @property
    def deserves_reply(self) -> bool:
        missed_a_log = any(item.attachment and item.attachment.named_like_a_log for item in self.unread)
        return bool(self.reports or self.request or missed_a_log)


class _PostResult(NamedTuple):
    report: Report | None
    attachments: list[Attachment]  # those that were read
    unread: list[Unread]


def confident_findings(incident: Incident, minimum: Confidence) -> list[Finding]:
    return [
        finding
        for finding in incident.findings
        if finding.standing != "symptom"
        and not finding.described
        and CONFIDENCE_ORDER[finding.confidence] >= CONFIDENCE_ORDER[minimum]
    ]


def is_worth_telling(incident: Incident, minimum: Confidence) -> bool:
    if incident.outcome == "no-failure-found":
        return False
    if confident_findings(incident, minimum):
        return True
    cause = incident.cause
    if cause and cause.id:
        return False
    # Without a signature, all we can add is work that the reader would have had to do by hand.
    return incident.untangled or bool(cause and cause.origin)


class ThreadAnalyzer:
    """Serves one event, and keeps its results: the thread is read again after every write."""

    def __init__(self, settings: BotSettings, analyze: Analyze, downloader: Downloader) -> None:
        self._settings = settings
        self._analyze = analyze
        self._downloader = downloader
        self._results: dict[tuple[str, str, tuple[Attachment, ...]], _PostResult] = {}
        self._downloads: dict[str, bytes | Unread] = {}

    def analyze(self, posts: Sequence[Post], request: Post | None) -> ThreadAnalysis:
        """`request` lifts the threshold for the posts up to itself."""
        minimum = self._settings.min_confidence
        requested = posts.index(request) + 1 if request else 0
        reports: list[Report] = []
        findings: list[Finding] = []
        unread: list[Unread] = []
        attachments: list[str] = []
        for index, result in enumerate(self._each_post(posts)):
            unread += result.unread
            if result.report is None:
                continue
            incidents = result.report.incidents
            if index < requested:
                shown = any(incident.findings or incident.stacks for incident in incidents)
            else:
                shown = any(is_worth_telling(incident, minimum) for incident in incidents)
            if shown:
                reports.append(result.report)
                findings += (finding for incident in incidents for finding in confident_findings(incident, minimum))
                attachments += (attachment.id for attachment in result.attachments)
        return ThreadAnalysis(tuple(reports), tuple(findings), tuple(unread), tuple(attachments), request)

    def _each_post(self, posts: Sequence[Post]) -> Iterator[_PostResult]:
        """One analysis a post: different posts are different runs, and one must not explain another."""
        earlier_lines: set[str] = set()
        seen: dict[str, Attachment] = {}
        names: set[str] = set()
        for post in posts:
            text = without_quoted_replies(post.text, earlier_lines)
            earlier_lines.update(map(bare_line, text.split("\n")))
            attachments = []
            for attachment in find_attachments(text, self._settings.server_url):
                if attachment.id not in seen:
                    if attachment.name in names:
                        attachment = attachment._replace(name=f"attachment {attachment.id}/{attachment.name}")
                    seen[attachment.id] = attachment
                    names.add(attachment.name)
                    attachments.append(attachment)
            key = (post.name, text, tuple(attachments))
            if key not in self._results:
                self._results[key] = self._read_post(*key)
            yield self._results[key]

    def _read_post(self, name: str, text: str, attachments: Sequence[Attachment]) -> _PostResult:
        unread: list[Unread] = []
        files: dict[Attachment, NamedInput] = {}
        for attachment in attachments:
            download = self._download(attachment)
            if isinstance(download, Unread):
                unread.append(download)
            else:
                files[attachment] = NamedInput(attachment.name, download)
        body = [NamedInput(name, text.encode(errors="replace"))] if text.strip() else []

        result = self._try([*body, *files.values()])
        if isinstance(result, InputError) and files:
            # One damaged file must not hide the rest.
            for attachment, file in list(files.items()):
                if isinstance(error := self._try([file]), InputError):
                    unread.append(Unread(attachment.name, "it could not be analyzed", str(error), attachment))
                    del files[attachment]
            result = self._try([*body, *files.values()])
        if isinstance(result, InputError):
            return _PostResult(None, [], [*unread, Unread(name, "it could not be analyzed", str(result))])
        return _PostResult(result, list(files), unread)

    def _try(self, inputs: Sequence[NamedInput]) -> Report | InputError | None:
        try:
            return self._analyze(inputs) if inputs else None
        except InputError as error:
            return error

    def _download(self, attachment: Attachment) -> bytes | Unread:
        if attachment.id not in self._downloads:
            size = sum(len(data) for data in self._downloads.values() if isinstance(data, bytes))
            if len(self._downloads) >= MAX_ATTACHMENTS or size >= MAX_DOWNLOAD_BYTES:
                limit = f"{MAX_ATTACHMENTS} attachments or {MAX_DOWNLOAD_BYTES // 2**20} MB"
                return Unread(attachment.name, f"only an issue's first {limit} are read", attachment=attachment)
            try:
                self._downloads[attachment.id] = self._downloader.fetch(attachment)
            except FetchError as error:
                self._downloads[attachment.id] = Unread(attachment.name, str(error), "", attachment, error.transient)
        return self._downloads[attachment.id]
