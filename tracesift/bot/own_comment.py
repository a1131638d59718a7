"""Keeps an issue at one bot comment, though runs race and answers get lost."""

import logging
from collections.abc import Callable
from typing import Literal

from tracesift.bot.issue import Issue
from tracesift.bot.posts import IssueThread, Post

Handled = Literal["posted", "updated", "deleted", "unchanged", "nothing to say", "ignored: the bot's own comment"]

log = logging.getLogger(__name__)


class BotLogin:
    """The account that the bot posts as. It is looked up only when a marker has to be checked."""

    def __init__(self, login: str | None, find_login: Callable[[], str]) -> None:
        self._login = login
        self._find_login = find_login

    def wrote(self, post: Post) -> bool:
        if not post.marked:
            return False
        if self._login is None:
            self._login = self._find_login()
        return post.author.casefold() == self._login.casefold()

    def learn_from(self, own: Post) -> None:
        """An App's token passed as GITHUB_TOKEN cannot ask who it is, but its comment shows it."""
        if own.author and not self.wrote(own):
            log.warning("the bot posts as %s: set TRACESIFT_BOT_LOGIN (the Action's `login`) to that", own.author)
            self._login = own.author


class OwnComment:
    """Serves one event."""

    def __init__(self, issue: Issue, bot_login: BotLogin) -> None:
        self._issue = issue
        self._bot_login = bot_login
        self._created: Post | None = None  # stands in while a listing lags behind our own POST
        self._unconfirmed: str | None = None  # the text of a POST that got no clear answer
        self.result: Handled | None = None

    def find(self, thread: IssueThread) -> Post | None:
        """The bot's comment. Every run keeps the oldest, so runs that raced agree on which to delete."""
        for post in reversed(thread.posts):
            if post.text == self._unconfirmed and (post.by_bot or self._bot_login.wrote(post)):
                self._confirm(post)
        own = [post for post in thread.posts if self._bot_login.wrote(post)]
        for duplicate in own[1:]:
            self._issue.delete_comment(duplicate)
        return own[0] if own else self._created

    def write(self, comment: Post | None, text: str | None) -> bool:
        """Posts, edits or, without a text, deletes. False if the comment vanished under an edit."""
        if text is None:
            if comment is not None:
                self._issue.delete_comment(comment)
                self._created, self.result = None, "deleted"
        elif comment is None:
            self._unconfirmed = text
            self._confirm(self._issue.create_comment(text))
        elif self._issue.update_comment(comment, text):
            self._created = self._created and self._created._replace(text=text)
            self.result = self.result or "updated"
        else:
            self._created = self.result = None
            return False
        return True

    def _confirm(self, created: Post) -> None:
        self._bot_login.learn_from(created)
        self._created, self._unconfirmed, self.result = created, None, "posted"
