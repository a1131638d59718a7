"""The REST calls that concern one issue."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from tracesift.bot.client import Client, Credential
from tracesift.bot.errors import GitHubError, RefusedError
from tracesift.bot.posts import IssueRef, IssueThread, Post


class Issue:
    def __init__(self, client: Client, credential: Credential, reference: IssueRef, grant: str) -> None:
        self._client = client
        self._credential = credential
        self._reference = reference
        self._grant = grant
        self._repository = f"/repos/{reference.repository}"
        self._path = f"{self._repository}/issues/{reference.number}"
        self._can_write: dict[str, bool] = {}

    def read(self) -> IssueThread:
        with self._explained():
            issue = self._client.call(self._credential, "GET", self._path)
            if issue.get("pull_request"):
                raise GitHubError(f"{self._reference} is a pull request; the bot reads only issues")
            listed = self._client.items(self._credential, f"{self._path}/comments")
            # By id: pages overlap when the thread changes while it is being listed.
            comments = {comment["id"]: Post.from_json(comment, is_comment=True) for comment in listed}
        labels = (label if isinstance(label, str) else label.get("name", "") for label in issue.get("labels") or ())
        return IssueThread(
            posts=(Post.from_json(issue, is_comment=False), *comments.values()),
            labels=frozenset(label.casefold() for label in labels),
        )

    def is_collaborator(self, post: Post) -> bool:
        if post.by_collaborator:
            return True
        # A private member of the organisation shows as an outsider.
        if post.author and post.author not in self._can_write:
            path = f"{self._repository}/collaborators/{quote(post.author, safe='')}/permission"
            reply = self._call("GET", path, tolerate=(401, 403, 404)) or {}
            self._can_write[post.author] = reply.get("permission") in ("admin", "write")
        return self._can_write.get(post.author, False)

    def create_comment(self, text: str) -> Post:
        with self._explained():
            path = f"{self._path}/comments"
            reply = self._client.call(self._credential, "POST", path, {"body": text}, repeatable=False)
        return Post.from_json(reply, is_comment=True)

    def update_comment(self, comment: Post, text: str) -> bool:
        """False if the comment is gone."""
        return self._call("PATCH", self._comment_path(comment), {"body": text}, tolerate=(404,)) is not None

    def delete_comment(self, comment: Post) -> None:
        self._call("DELETE", self._comment_path(comment), tolerate=(404,))

    def acknowledge(self, post: Post) -> None:
        path = self._path if post.comment_id is None else self._comment_path(post)
        self._call("POST", f"{path}/reactions", {"content": "eyes"}, tolerate=(403, 404, 422))

    def add_labels(self, names: Collection[str]) -> None:
        for name in names:
            label = {"name": name, "color": "ededed", "description": "Added by tracesift"}
            self._call("POST", f"{self._repository}/labels", label, tolerate=(403, 404, 422))  # 422: it exists
        self._call("POST", f"{self._path}/labels", {"labels": list(names)})

    def remove_label(self, name: str) -> None:
        self._call("DELETE", f"{self._path}/labels/{quote(name, safe='')}", tolerate=(404,))

    def _comment_path(self, comment: Post) -> str:
        return f"{self._repository}/issues/comments/{comment.comment_id}"

    def _call(self, method: str, path: str, body: object = None, *, tolerate: Collection[int] = ()) -> Any:
        with self._explained():
            try:
                return self._client.call(self._credential, method, path, body)
            except RefusedError as error:
                if error.status not in tolerate:
                    raise
                return None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except RefusedError as error:
            remedies = {
                403: self._grant,
                # GitHub hides what a token may not see.
                404: f"if {self._reference} exists, {self._grant}",
                410: "the issue was deleted, issues are turned off, or GitHub has retired this API version",
            }
            if error.status not in remedies:
                raise
            raise RefusedError(f"{error}: {remedies[error.status]}", error.status) from None
