"""A stand-in for GitHub on loopback: one repository with one issue, its attachments, and faults on demand."""

import itertools
import json
import logging
import re
import threading
import time
from collections import namedtuple
from datetime import UTC, datetime

import flask
import jwt
from support.github_schemas import WEBHOOK_MODELS, build, validate
from werkzeug.serving import make_server

REPOSITORY = "example-org/trainer"
ISSUE = f"{REPOSITORY}#12"
ISSUE_PATH = f"/api/v3/repos/{REPOSITORY}/issues/12"
WORKFLOW_TOKEN, PERSONAL_TOKEN = "workflow-token", "personal-token"
ACTIONS_BOT, APP_BOT = "github-actions[bot]", "sifter[bot]"
APP_ID, INSTALLATION = "4321", 77

Seen = namedtuple("Seen", "method path headers time")


class LoopbackServer:
    """Records every request. By itself it is some other site, which has a file at every path."""

    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.requests = []
        self.app = flask.Flask(__name__)
        self.app.before_request(self._record)
        self.add_routes()
        self._server = make_server("127.0.0.1", 0, self.app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def add_routes(self):
        self.app.add_url_rule("/<path:path>", "any", lambda path: "some other site")

    def now(self):
        return time.time()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def count(self, method, pattern=""):
        return sum(seen.method == method and bool(re.search(pattern, seen.path)) for seen in self.requests)

    def _record(self):
        request = flask.request
        self.requests.append(Seen(request.method, request.path, dict(request.headers), self.now()))


def error(status, message, **headers):
    body = build("BasicError", message=message, documentation_url="https://docs.example/rest")
    return flask.Response(
        json.dumps(body),
        status,
        {name.replace("_", "-"): str(value) for name, value in headers.items()},
        mimetype="application/json",
    )


def _user(login):
    return login and {"login": login, "id": 5, "type": "Bot" if login.endswith("[bot]") else "User"}


class StandIn(LoopbackServer):
    def __init__(self):
        self.body, self.author, self.pull_request = None, "reporter", False
        self.comments = {}
        self.labels, self.known_labels, self.reactions = [], set(), []
        self.files = {}
        self.writers = set()
        self.tokens = {WORKFLOW_TOKEN: (ACTIONS_BOT, float("inf")), PERSONAL_TOKEN: ("maintainer", float("inf"))}
        self.app_public_key = None
        self.slept = []
        self.violations = []  # requests that break GitHub's rules, and replies that break its schemas
        self._ids = itertools.count(1001)
        self._faults = []
        self._lock = threading.RLock()
        super().__init__()

    # What people do

    def comment(self, text, author="reporter", association="NONE"):
        with self._lock:
            number = next(self._ids)
            self.comments[number] = {"id": number, "body": text, "user": author, "author_association": association}
        return number

    def attach(self, name, data, *, folder="user-attachments"):
        """The Markdown that GitHub's editor inserts for an upload."""
        number = next(self._ids)
        self.files[number] = data.encode() if isinstance(data, str) else data
        return f"[log]({self.url}/{folder}/files/{number}/{name})"

    def event(self, name, action, comment=None, *, sender="reporter", **more):
        fields = {"issue": self._issue(), "repository": {"full_name": REPOSITORY}, "sender": _user(sender)}
        if comment is not None:
            fields["comment"] = self._comment(self.comments[comment])
        if action == "edited":
            fields["changes"] = {"body": {"from": "earlier text"}}
        return build(WEBHOOK_MODELS[name, action], action=action, **fields | more)

    # What tests look at and arrange

    @property
    def environment(self):
        return {"GITHUB_API_URL": f"{self.url}/api/v3", "GITHUB_SERVER_URL": self.url, "GITHUB_TOKEN": WORKFLOW_TOKEN}

    @property
    def writes(self):
        return [seen for seen in self.requests if seen.method != "GET" and "/repos/" in seen.path]

    def comments_by(self, login=ACTIONS_BOT):
        with self._lock:
            return [comment["body"] for comment in self.comments.values() if comment["user"] == login]

    def now(self):
        return time.time() + sum(self.slept)

    def sleep(self, seconds):
        """Moves the clock on, for the bot and for the stand-in alike."""
        self.slept.append(seconds)

    def fault(self, method, pattern, action, *, times=1, after=False):
        """Runs `action` before or after handling a matching request. If it returns a response, that is the reply."""
        self._faults += [(method, pattern, action, after)] * times

    # The site

    def add_routes(self):
        app = self.app
        app.before_request(self._check_request)
        app.after_request(lambda response: self._run_fault(after=True) or response)
        app.register_error_handler(404, lambda _: error(404, "Not Found"))
        app.register_error_handler(500, self._violation)
        repository = f"/api/v3/repos/{REPOSITORY}"
        for method, path, view in [
            ("GET", ISSUE_PATH, lambda: build("Issue", **self._issue())),
            ("GET", f"{ISSUE_PATH}/comments", self._list_comments),
            ("GET", "/api/v3/repositories/9/issues/12/comments", self._list_comments),
            ("POST", f"{ISSUE_PATH}/comments", self._write_comment),
            ("POST", "/api/v3/repositories/9/issues/12/comments", self._write_comment),
            ("PATCH", f"{repository}/issues/comments/<int:number>", self._write_comment),
            ("DELETE", f"{repository}/issues/comments/<int:number>", self._delete_comment),
            ("POST", f"{repository}/issues/comments/<int:number>/reactions", self._react),
            ("POST", f"{repository}/labels", self._create_label),
            ("POST", f"{ISSUE_PATH}/labels", self._add_labels),
            ("DELETE", f"{ISSUE_PATH}/labels/<path:name>", self._remove_label),
            ("GET", f"{repository}/collaborators/<login>/permission", self._permission),
            ("GET", "/api/v3/user", self._whoami),
            ("GET", "/api/v3/app", lambda: build("Integration", id=int(APP_ID), slug="sifter")),
            ("GET", f"{repository}/installation", lambda: build("Installation", id=INSTALLATION)),
            ("POST", f"/api/v3/app/installations/{INSTALLATION}/access_tokens", self._mint_token),
            ("GET", "/user-attachments/files/<int:number>/<name>", self._redirect_to_store),
            ("GET", f"/{REPOSITORY}/files/<int:number>/<name>", self._redirect_to_store),
            ("GET", "/store/<int:number>", lambda number: flask.Response(self.files[number], mimetype="text/plain")),
        ]:
            app.add_url_rule(path, f"{method} {path}", view, methods=[method])

    def _violation(self, failure):
        self.violations.append(repr(failure.original_exception))
        return error(400, "The stand-in's rules were broken")

    def _run_fault(self, *, after):
        request = flask.request
        with self._lock:
            for fault in self._faults:
                method, pattern, action, when = fault
                if (method, when) == (request.method, after) and re.search(pattern, request.path):
                    self._faults.remove(fault)
                    break
            else:
                return None
        response = action()
        return response if isinstance(response, flask.Response) else None

    def _check_request(self):
        request = flask.request
        assert request.headers["User-Agent"].startswith("tracesift/")
        if not request.path.startswith("/api/"):
            assert "Authorization" not in request.headers, "a token was sent with a download"
            return self._run_fault(after=False)
        assert request.headers["Accept"] == "application/vnd.github+json"
        assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"
        return self._run_fault(after=False) or self._authenticate()

    def _authenticate(self):
        request = flask.request
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if re.search(r"/app(/|$)|/installation$", request.path):
            try:
                options = {"verify_iat": False, "verify_exp": False}  # checked below, on the stand-in's clock
                claims = jwt.decode(
                    token, jwt.Key.load(self.app_public_key, "RS256"), ["RS256"], options, issuer=APP_ID
                )
            except jwt.PyJWTError:
                return error(401, "A JSON web token could not be decoded")
            assert claims["iat"] + 60 <= self.now() < claims["exp"] <= self.now() + 600
            return None
        flask.g.login, expires = self.tokens.get(token, (None, 0))
        if self.now() >= expires and (token or request.method != "GET"):
            return error(401, "Bad credentials")
        return None

    def _issue(self):
        issue = {"number": 12, "body": self.body, "user": _user(self.author), "author_association": "NONE"}
        issue["labels"] = [{"name": name} for name in self.labels]
        return issue | ({"pull_request": {"url": f"{self.url}/pulls/12"}} if self.pull_request else {})

    def _comment(self, comment):
        return comment | {"user": _user(comment["user"])}

    def _list_comments(self):
        size = min(flask.request.args.get("per_page", 30, int), 100)
        page = flask.request.args.get("page", 1, int)
        with self._lock:
            comments = list(self.comments.values())
        shown = comments[(page - 1) * size : page * size]
        response = flask.jsonify([build("IssueComment", **self._comment(comment)) for comment in shown])
        if page * size < len(comments):
            address = f"{self.url}/api/v3/repositories/9/issues/12/comments?per_page={size}&page="
            last = -(-len(comments) // size)
            response.headers["Link"] = f'<{address}{last}>; rel="last", <{address}{page + 1}>; rel="next"'
        return response

    def _write_comment(self, number=None):
        kind = "IssueNumberCommentsPost" if number is None else "CommentsCommentIdPatch"
        text = validate(f"ReposOwnerRepoIssues{kind}Body", flask.request.json)["body"]
        if len(text) > 65_536:
            return error(422, "Body is too long (maximum is 65536 characters)")
        with self._lock:
            comment = self.comments.get(number or self.comment(text, flask.g.login)) or flask.abort(404)
            assert comment["user"] == flask.g.login, "somebody else's comment was edited"
            comment["body"] = text
        return build("IssueComment", **self._comment(comment)), 200 if number else 201

    def _delete_comment(self, number):
        with self._lock:
            comment = self.comments.pop(number, None) or flask.abort(404)
        assert comment["user"] == flask.g.login, "somebody else's comment was deleted"
        return "", 204

    def _react(self, number):
        content = validate("ReposOwnerRepoIssuesCommentsCommentIdReactionsPostBody", flask.request.json)["content"]
        self.reactions.append((number, content))
        return build("Reaction", content=content), 201

    def _create_label(self):
        name = validate("ReposOwnerRepoLabelsPostBody", flask.request.json)["name"]
        if name in self.known_labels:
            return build("ValidationError", message="Validation Failed", errors=[{"code": "already_exists"}]), 422
        self.known_labels.add(name)
        return build("Label", name=name), 201

    def _add_labels(self):
        names = validate("ReposOwnerRepoIssuesIssueNumberLabelsPostBodyOneof0", flask.request.json)["labels"]
        assert set(names) <= self.known_labels
        self.labels += [name for name in names if name not in self.labels]
        return [build("Label", name=name) for name in self.labels]

    def _remove_label(self, name):
        if name not in self.labels:
            flask.abort(404)
        self.labels.remove(name)
        return [build("Label", name=name) for name in self.labels]

    def _permission(self, login):
        level = "write" if login in self.writers else "read"
        return build("RepositoryCollaboratorPermission", permission=level, role_name=level)

    def _whoami(self):
        if flask.g.login.endswith("[bot]"):
            return error(403, "Resource not accessible by integration")
        return build("PrivateUser", login=flask.g.login)

    def _mint_token(self):
        token, expires = f"installation-token.{next(self._ids)}", self.now() + 3600
        self.tokens[token] = (APP_BOT, expires)
        expires_at = datetime.fromtimestamp(expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return build("InstallationToken", token=token, expires_at=expires_at), 201

    def _redirect_to_store(self, number, name):
        return flask.redirect(f"/store/{number}?signature=abc") if number in self.files else flask.abort(404)
