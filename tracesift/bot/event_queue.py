"""The bounded queue between the webhook and the bot."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from tracesift.bot.events import IssueEvent
from tracesift.errors import TracesiftError

log = logging.getLogger(__name__)


class EventQueue:
    """Handles events in order on one thread, which lives while there is work: a forking server inherits none."""

    def __init__(
        self, handle: Callable[[IssueEvent], object], *, capacity: int = 100, drain_seconds: float = 120
    ) -> None:
        self._handle = handle
        self._capacity = capacity
        self._drain_seconds = drain_seconds
        self._events: deque[IssueEvent] = deque()  # the first is in hand
        self._changed = threading.Condition()
        self._closed = False

    def submit(self, event: IssueEvent) -> bool:
        """False if the queue is full or closed."""
        with self._changed:
            if self._closed or len(self._events) >= self._capacity:
                return False
            if not self._events:
                threading.Thread(target=self._run, name="tracesift-bot", daemon=True).start()
            self._events.append(event)
            return True

    def close(self) -> None:
        """Takes no more events and finishes those that were accepted; any left at the deadline are logged."""
        with self._changed:
            if self._closed:
                return
            self._closed = True
            self._changed.wait_for(lambda: not self._events, self._drain_seconds)
            for issue in dict.fromkeys(event.issue for event in self._events):
                log.error("%s: not finished at shutdown; catch up with `tracesift bot --issue %s`", issue, issue)
            self._events.clear()

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._events:
                    return
                event = self._events[0]
            self._attempt(event)
            with self._changed:
                if self._events:
                    self._events.popleft()
                if not self._events:
                    self._changed.notify_all()
                    return

    def _attempt(self, event: IssueEvent) -> None:
        try:
            log.info("%s: %s", event.issue, self._handle(event))
        except Exception as error:  # one bad event must not stop the queue
            log.error(
                "%s: %s; catch up with `tracesift bot --issue %s`",
                event.issue,
                error,
                event.issue,
                exc_info=not isinstance(error, TracesiftError),
            )
