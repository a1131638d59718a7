"""Small logs and archives for the reader's tests."""

import io
import sys
import tarfile
import zipfile

from tracesift.read import NamedInput, read_inputs

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

STACK_LITERALS = ("Traceback (most", 'File "', "frame #")
LITERALS = (
    "RuntimeError",
    "Assertion `",
    "out of memory",
    "Watchdog caught",
    "UserWarning",
)
CRASH = """\
epoch 3 starts
Traceback (most recent call last):
  File "/srv/otter/fit.py", line 18, in <module>
    loss = criterion(logits, labels)
RuntimeError: shapes do not match
"""


class Pipe(io.RawIOBase):
    """Cannot seek or tell, and gives a little at a time."""

    def __init__(self, data, piece=777):
        self._data, self._piece = io.BytesIO(data), piece

    def read(self, size=-1):
        return self._data.read(min(size, self._piece))


class Sink(io.RawIOBase):
    def __init__(self):
        self.data = bytearray()

    def write(self, data):
        self.data += data
        return len(data)


def read(data, name="job.log", literals=LITERALS, stack_literals=STACK_LITERALS, **options):
    data = data.encode() if isinstance(data, str) else data
    return read_inputs([NamedInput(name, data)], literals, stack_literals=stack_literals, **options)


def texts(reading):
    return [line.text for line in reading.lines]


def numbered(reading):
    return [(line.number, line.text) for line in reading.lines]


def steps(count, start=0, loss="0.4312"):
    return "".join(f"step {step} loss={loss} top1_error=0.21 nan_count=0\n" for step in range(start, start + count))


def zipped(members, method=zipfile.ZIP_DEFLATED, streamed=False, zip64=False):
    target = Sink() if streamed else io.BytesIO()
    with zipfile.ZipFile(target, "w", method) as archive:
        for name, data in members.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(data)
    return bytes(target.data) if streamed else target.getvalue()


def tarred(members, form=tarfile.PAX_FORMAT):
    target = io.BytesIO()
    with tarfile.open(fileobj=target, mode="w", format=form) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return target.getvalue()
