"""Adds the configured labels, and takes back those that no longer apply."""

from collections.abc import Sequence

from tracesift.bot.issue import Issue
from tracesift.bot.settings import MAX_LABEL_CHARS
from tracesift.bot.thread_analysis import ThreadAnalysis

_MAX_LABELS = 20


class Labels:
    """Serves one event. Only changes are applied, so a label that a maintainer removed stays off."""

    def __init__(self, issue: Issue, templates: Sequence[str]) -> None:
        self._issue = issue
        self._templates = templates
        self._applied: Sequence[str] | None = None

    def choose(self, analysis: ThreadAnalysis, recorded: Sequence[str], present: frozenset[str]) -> list[str]:
        """The labels that should be the bot's. One that a person put there first is not the bot's to remove."""
        if self._applied is None:
            self._applied = recorded
        wanted = dict.fromkeys(
            template.replace("{id}", finding.id)[:MAX_LABEL_CHARS]
            for finding in analysis.findings
            if finding.id
            for template in self._templates
        )
        ours = {*recorded, *self._applied}
        return [label for label in wanted if label in ours or label.casefold() not in present][:_MAX_LABELS]

    def apply(self, chosen: Sequence[str]) -> None:
        before = self._applied or ()
        if added := [label for label in chosen if label not in before]:
            self._issue.add_labels(added)
        for label in before:
            if label not in chosen:
                self._issue.remove_label(label)
        self._applied = chosen
