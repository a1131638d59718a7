"""Takes the log out of a request, in memory and within the size limit."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, NamedTuple
from urllib.parse import unquote_to_bytes

from flask import Request
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

MEGABYTE = 1024 * 1024
MAX_LOG_BYTES = 32 * MEGABYTE
MAX_FILES = 1000
PASTE_NAME = "<paste>"
# A text area turns the CR that redraws a progress bar into a line break, which would shift every line number.
RETURN_MARK = "␍"
TOO_LARGE = (
    f"This is more than the server takes: {MAX_LOG_BYTES // MEGABYTE} MB in up to {MAX_FILES:,} files. Compress it"
    " with gzip or zip and upload that, or run `tracesift analyze` on it, which has no such limit."
)

_MULTIPART = "multipart/form-data"
_URL_ENCODED = "application/x-www-form-urlencoded"
_LOG_FIELD = re.compile(rb"(?:^|&)log=([^&]*)")


class Submission(NamedTuple):
    paste: bytes = b""
    files: tuple[tuple[str, bytes], ...] = ()
    sample: str = ""  # the sample that the paste box started from

    @property
    def logs(self) -> tuple[tuple[str, bytes], ...]:
        return ((PASTE_NAME, self.paste), *self.files) if self.paste.strip() else self.files


class MemoryRequest(Request):
    """Werkzeug would spool an upload of more than 500 KB to a temporary file."""

    def _get_file_stream(
        self,
        total_content_length: int | None,
        content_type: str | None,
        filename: str | None = None,
        content_length: int | None = None,
    ) -> IO[bytes]:
        return io.BytesIO()


def body_limit(path: str, content_type: str) -> int:
    """The largest body that can hold a log within the limit, once its encoding is undone."""
    content_type = content_type.lower()
    if content_type.startswith(_MULTIPART):
        return MAX_LOG_BYTES + MEGABYTE  # the parts' headers, and the CR that a browser adds to each pasted line
    if content_type.startswith(_URL_ENCODED) and path == "/":
        return 3 * MAX_LOG_BYTES
    return MAX_LOG_BYTES


def read_submission(request: Request) -> Submission:
    limit = body_limit(request.path, request.mimetype)
    # One byte more, because a body of unknown length is cut at the limit without an error.
    request.max_content_length = request.max_form_memory_size = limit + 1
    request.max_form_parts = MAX_FILES + 4  # and the form's own fields
    if (request.content_length or 0) > limit:
        raise RequestEntityTooLarge
    if request.mimetype == _MULTIPART:
        submission = _from_multipart(request)
    else:
        body = request.get_data(cache=False)
        if len(body) > limit:
            raise RequestEntityTooLarge
        submission = Submission(_from_body(body, request))
    size = len(submission.paste) + sum(len(data) for _, data in submission.files)
    if size > MAX_LOG_BYTES or len(submission.files) > MAX_FILES:
        raise RequestEntityTooLarge
    if not any(data.strip() for _, data in submission.logs):
        problem = "The file is empty." if submission.files else "There is no log to analyze."
        raise BadRequest(f"{problem} Paste or upload what the job printed, with its standard error.")
    return submission


def _from_multipart(request: Request) -> Submission:
    # Browsers send a text area's line breaks as CRLF.
    paste = request.form.get("log", "").encode(errors="replace").replace(b"\r\n", b"\n")
    if request.form.get("returns") == "marked":
        paste = paste.replace(RETURN_MARK.encode(), b"\r")
    uploads = [(field, upload.filename or "", upload.read()) for field, upload in request.files.items(multi=True)]
    # A file input with nothing chosen sends a part with no name and no content.
    files = [(name or "<upload>", data) for field, name, data in uploads if field != "in_folder" and (name or data)]
    files += _as_archives([(name, data) for field, name, data in uploads if field == "in_folder"])
    return Submission(paste, tuple(files), request.form.get("sample", ""))


def _as_archives(files: list[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """A dropped folder is read as an archive is: its code, data and checkpoints are passed over, not refused."""
    folders: dict[str, list[tuple[str, bytes]]] = defaultdict(list)
    for path, data in files:
        folder, _, name = path.partition("/")
        folders[folder or "<upload>"].append((name or folder, data))
    for folder, members in folders.items():
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, data in members:
                archive.writestr(zipfile.ZipInfo(name[-1000:]), data)
        yield folder, packed.getvalue()


def _from_body(body: bytes, request: Request) -> bytes:
    # `curl --data-binary` calls a raw log a form too, but a real form holds no white space.
    if request.mimetype != _URL_ENCODED or b"\n" in body or (b" " in body and not body.startswith(b"log=")):
        return body
    if field := _LOG_FIELD.search(body):
        return _unquote(field[1])
    return b"" if request.path == "/" else body


def _unquote(value: bytes) -> bytes:
    """In pieces, because the standard library makes an object of every escape: a gigabyte for a large form."""
    pieces = []
    start = 0
    while start < len(value):
        end = start + 65536
        escape = value.find(b"%", end - 2, end)
        end = end if escape < 0 else escape
        pieces.append(unquote_to_bytes(value[start:end].replace(b"+", b" ")))
        start = end
    return b"".join(pieces)
