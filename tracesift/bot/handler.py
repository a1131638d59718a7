"""Brings the bot's one comment in line with an issue's thread."""

import logging
from collections.abc import Callable, Sequence

from tracesift.bot.attachments import Downloader
from tracesift.bot.auth import open_account
from tracesift.bot.client import Client, Timing
from tracesift.bot.comment_text import CommentState, compose, request_link
from tracesift.bot.errors import GitHubError, UncertainWriteError
from tracesift.bot.events import IssueEvent
from tracesift.bot.issue import Issue
from tracesift.bot.labels import Labels
from tracesift.bot.own_comment import BotLogin, Handled, OwnComment
from tracesift.bot.posts import Post
from tracesift.bot.settings import BotSettings
from tracesift.bot.thread_analysis import Analyze, ThreadAnalysis, ThreadAnalyzer

_MAX_ROUNDS = 5
_SETTLE_SECONDS = 2.0

log = logging.getLogger(__name__)


class Bot:
    def __init__(self, settings: BotSettings, analyze: Analyze, timing: Timing = Timing()) -> None:  # noqa: B008
        self._settings = settings
        self._analyze = analyze
        self._timing = timing
        self._client = Client(settings.api_url, timing)
        self._downloader = Downloader(settings.server_url, timing)
        self._account = open_account(settings, self._client)
        self._bot_login = BotLogin(settings.login, self._account.find_login)

    def close(self) -> None:
        self._client.close()
        self._downloader.close()

    def preview(self, event: IssueEvent) -> str | None:
        """The comment that `handle` would leave. Without credentials, an event's own posts stand for its thread."""
        if event.posts and not self._settings.has_credentials:
            analysis = self._analyze_thread(self._new_analyzer(), event.posts, lambda post: post.by_collaborator)
        else:
            issue = self._issue(event)
            analysis = self._analyze_thread(self._new_analyzer(), issue.read().posts, issue.is_collaborator)
        return compose(analysis) if analysis.deserves_reply else None

    def handle(self, event: IssueEvent) -> Handled:
        """Reads, writes, and reads again until nothing is left to change.

        GitHub has no conditional write. Reading again is what catches a POST that timed out after succeeding, another
        run that posted at the same moment, and an edit that arrived during the analysis.
        """
        if event.posts and self._bot_login.wrote(event.posts[-1]):
            return "ignored: the bot's own comment"
        issue, analyzer = self._issue(event), self._new_analyzer()
        own_comment, labels = OwnComment(issue, self._bot_login), Labels(issue, self._settings.labels)
        problem = "the comment kept vanishing"

        for round_ in range(_MAX_ROUNDS):
            thread = issue.read()
            comment = own_comment.find(thread)
            analysis = self._analyze_thread(analyzer, thread.posts, issue.is_collaborator)
            if comment is None and not (analysis.deserves_reply and event.may_post):
                return own_comment.result or "nothing to say"
            state = CommentState.of(comment)
            _require_earlier_attachments(analysis, state)
            owned = labels.choose(analysis, state.labels, thread.labels)
            text = compose(analysis, owned) if analysis.deserves_reply else None
            if comment and comment.text.strip() == text:
                labels.apply(owned)
                return own_comment.result or "unchanged"
            try:
                if own_comment.write(comment, text):
                    labels.apply(owned)
                    # An edit notifies nobody, and the comment may be far up the page.
                    if comment and analysis.request and request_link(analysis.request) not in comment.text:
                        issue.acknowledge(analysis.request)
            except UncertainWriteError as error:
                problem = str(error)
                log.warning("%s; looking for the comment before trying again", problem)
                self._timing.sleep(_SETTLE_SECONDS * 2**round_)

        if own_comment.result is None:
            raise GitHubError(f"{problem}; gave up after {_MAX_ROUNDS} tries")
        return own_comment.result

    def _analyze_thread(
        self, analyzer: ThreadAnalyzer, posts: Sequence[Post], is_collaborator: Callable[[Post], bool]
    ) -> ThreadAnalysis:
        posts = [post for post in posts if not post.by_bot and not self._bot_login.wrote(post)]
        request = next((post for post in reversed(posts) if post.has_command and is_collaborator(post)), None)
        return analyzer.analyze(posts, request)

    def _issue(self, event: IssueEvent) -> Issue:
        return Issue(self._client, self._account.credential(event), event.issue, self._account.grant)

    def _new_analyzer(self) -> ThreadAnalyzer:
        return ThreadAnalyzer(self._settings, self._analyze, self._downloader)


def _require_earlier_attachments(analysis: ThreadAnalysis, state: CommentState) -> None:
    """An outage at GitHub must not erase a diagnosis."""
    for item in analysis.unread:
        if item.transient and item.attachment and item.attachment.id in state.attachments:
            raise GitHubError(
                f"attachment {item.attachment.id} could not be fetched again ({item.reason}); "
                "the comment is left as it was"
            )
