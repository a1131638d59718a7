"""The state of one reading: what it has used of its limits, the dumps that it met, and the notes for the user."""

from collections.abc import Callable, Iterable, Iterator

from tracesift.errors import LimitError
from tracesift.model.dumps import Dump
from tracesift.model.limits import Limits
from tracesift.read.streams import DamageError, WindowError

NOTES_OF_A_KIND = 5


def size_in_words(size: float) -> str:
    for unit in ("bytes", "KB", "MB", "GB"):
        if size < 1024 or unit == "GB":
            break
        size /= 1024
    return f"{size:,.1f}".removesuffix(".0") + f" {unit}"


class ReadState:
    def __init__(self, limits: Limits, show: Callable[[str], str], *, has_one_input: bool = True) -> None:
        self.limits = limits
        self.show = show  # makes a file's name safe to print
        self.has_one_input = has_one_input
        self.on_progress: Callable[[int], None] | None = None
        self.folders: list[str] = []  # those that the user named
        self.dumps: list[Dump] = []
        self.is_past_total = False  # a limit on the whole input was passed, so no file may just be skipped
        self._input = self._unpacked = self._text = self._files = 0
        self._notes: dict[str, list[tuple[str, str]]] = {}

    def below_folder(self, path: str) -> str:
        below = (path.removeprefix(folder) for folder in self.folders if path.startswith(folder))
        return min(below, key=len, default=path)

    def count_file(self, name: str) -> None:
        self._files += 1
        if self._files > self.limits.files:
            raise LimitError(
                f"the input holds more than {self.limits.files:,} files (stopped at {self.show(name)}); "
                "name only the job's logs"
            )

    def count_input(self, size: int) -> None:
        self._input += size
        if self.on_progress:
            self.on_progress(self._input)

    def unpacking(self, name: str, chunks: Iterable[bytes], *, chosen: bool = False) -> Iterator[bytes]:
        """Passes a decompressor's output on, up to the limits or the first damage."""
        limits = self.limits
        try:
            for chunk in chunks:
                self._unpacked += len(chunk)
                self._check_total(name, self._unpacked)
                if self._unpacked > limits.expansion_grace + limits.expansion * self._input:
                    self.is_past_total = True
                    raise LimitError(
                        f"{self.show(name)} unpacks to more than {limits.expansion:,} times its size; "
                        "if it is a real log, unpack it first"
                    )
                yield chunk
        except DamageError as damage:
            self.damaged(name, str(damage))
        except WindowError as error:
            if chosen:
                raise LimitError(f"{self.show(name)} {error}") from None
            self.note("skipped", name, f"was skipped: it {error}")

    def reading(self, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._text += len(chunk)
            self._check_total(name, self._text)
            yield chunk

    def damaged(self, name: str, how: str) -> None:
        self.note("damaged", name, f"{how}; only what came before the damage was read")

    def skipped(self, name: str, what: str) -> None:
        self.note("skipped", name, f"was skipped: it is {what}")

    def note(self, kind: str, name: str, predicate: str) -> None:
        """`kind` finishes the sentence "9 more files were ...", which stands for the notes past the first few."""
        notes = self._notes.setdefault(kind, [])
        if (name, predicate) not in notes[-2:]:
            notes.append((name, predicate))

    def notes(self) -> list[str]:
        sentences = []
        for kind, notes in self._notes.items():
            shown = notes if len(notes) <= NOTES_OF_A_KIND else notes[: NOTES_OF_A_KIND - 2]
            sentences += [f"{self.show(name)} {predicate}." for name, predicate in shown]
            if rest := notes[len(shown) :]:
                first, last = self.show(rest[0][0]), self.show(rest[-1][0])
                sentences.append(f"{len(rest):,} more files were {kind}, from {first} to {last}.")
        return sentences

    def _check_total(self, name: str, size: int) -> None:
        cap = self.limits.unpacked_bytes
        if cap is not None and size > cap:
            self.is_past_total = True
            raise LimitError(f"{self.show(name)} takes the input past the limit of {size_in_words(cap)}, unpacked")
