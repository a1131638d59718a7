"""Learns each frame's source line. It follows the frame, soon, and exactly as often as the frame is printed."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log

from tracesift.model.stacks import Frame
from tracesift.tracebacks.tokens import BLANK, CARETS, EXCEPTION, FRAME, HEADER, TEXT
from tracesift.untangle.code import looks_like_code, names_in
from tracesift.untangle.pieces import Piece, shape_of

NEIGHBOURS = 12  # texts after a frame that are tried for it
ADJACENT = 1.8  # in nats, like the other scores
UNMATCHED = 5.0


def learn_sources(pieces: Sequence[Piece], known: dict[Frame, str]) -> dict[Frame, str]:
    return _Learner(pieces).learn(known)


class _Learner:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.frame_times: dict[Frame, list[int]] = defaultdict(list)
        self.text_times: dict[str, list[int]] = defaultdict(list)
        self.followers: dict[Frame, Counter[str]] = defaultdict(Counter)
        self.indented: set[str] = set()
        self.files: dict[str, set[str]] = defaultdict(set)
        before: Frame | None = None
        writing = self.most_open = 1
        for time, (_, token, _) in enumerate(piece for piece in pieces if piece.token.kind not in (BLANK, CARETS)):
            if token.kind == TEXT:
                self.text_times[token.text].append(time)
                if token.indent >= 4:
                    self.indented.add(token.text)
                if before:
                    self.followers[before][token.text] += 1
            elif token.kind == FRAME and token.frame:
                self.frame_times[token.frame].append(time)
                self.files[token.frame.function].add(token.frame.file)
            elif token.kind in (HEADER, EXCEPTION):
                writing += 1 if token.kind == HEADER else -1
                self.most_open = max(self.most_open, writing)
            before = token.frame
        self.keeps_indents = bool(self.indented)
        # Routine output can follow a stray indent, but it comes back with other numbers in it.
        shapes = Counter(shape_of(text) for text in self.text_times if not looks_like_code(text))
        self.routine = {text for text in self.text_times if shapes[shape_of(text)] > 2}
        self.taken: Counter[str] = Counter()  # how many of a text's lines have found their frame
        self.codes: dict[Frame, str] = {}

    def learn(self, known: dict[Frame, str]) -> dict[Frame, str]:
        by_count: dict[int, list[Frame]] = defaultdict(list)
        for frame, times in self.frame_times.items():
            if frame in known:
                self._take(frame, known[frame])
            elif not frame.file.startswith("<") or self.followers[frame].total() == len(times) > 2:
                by_count[len(times)].append(frame)
        # Frequent frames have the best evidence, and leave fewer texts for the rare ones to mistake.
        for count in sorted(by_count, reverse=True):
            self._learn_group([frame for frame in by_count[count] if not self._take_if_plain(frame)], count)
        return self.codes

    def _spare(self, text: str) -> int:
        return len(self.text_times[text]) - self.taken[text]

    def _take(self, frame: Frame, text: str) -> None:
        self.codes[frame] = text
        self.taken[text] += len(self.frame_times[frame])

    def _take_if_plain(self, frame: Frame) -> bool:
        count = len(self.frame_times[frame])
        for text, followed in self.followers[frame].items():
            if followed == count > 2 and self._spare(text) >= count and self._may_be_source(text):
                self._take(frame, text)
                return True
        return False

    def _may_be_source(self, text: str) -> bool:
        return looks_like_code(text) or (text not in self.routine and (text in self.indented or not self.keeps_indents))

    def _learn_group(self, frames: list[Frame], count: int) -> None:
        """Frames that are printed equally often compete for the same texts: the best fits go first."""
        if not frames:
            return
        free = sorted(
            (time, text)
            for text, times in self.text_times.items()
            if len(times) * 2 >= count and self._spare(text) * 2 >= count and self._may_be_source(text)
            for time in times[: NEIGHBOURS + self.taken[text]]
        )
        options: list[tuple[float, int, str]] = []
        for number, frame in enumerate(frames):
            start = bisect_right(free, (self.frame_times[frame][0], ""))
            nearby = list(dict.fromkeys(text for _, text in free[start : start + NEIGHBOURS * min(count, NEIGHBOURS)]))
            followers = [text for text, _ in self.followers[frame].most_common(3) if self._may_be_source(text)]
            for text in dict.fromkeys(followers + nearby[:NEIGHBOURS]):
                if (score := self._fit(frame, text)) is not None:
                    options.append((-score, number, text))
        for _, number, text in sorted(options):
            if frames[number] not in self.codes and self._spare(text) * 2 >= count:
                self._take(frames[number], text)
        self._trade(frames, {(frames[number], text): -loss for loss, number, text in sorted(options)}, count)

    def _trade(self, frames: list[Frame], scores: dict[tuple[Frame, str], float], count: int) -> None:
        """Gives a frame another one's text, if that one does well enough with the first's text or a free one."""
        choices: dict[Frame, list[str]] = defaultdict(list)
        for frame, text in scores:
            choices[frame].append(text)
        holders = {self.codes[frame]: frame for frame in frames if frame in self.codes}
        for frame, text in list(scores) * 2:
            holder, own = holders.get(text), self.codes.get(frame)
            if holder is None or holder == frame or self.codes[holder] != text:
                continue
            other = own or next((other for other in choices[holder] if self._spare(other) >= count), None)
            if other is None or (holder, other) not in scores:
                continue
            if own is None:
                self.taken[other] += count
            elif scores[frame, text] + scores[holder, own] <= scores[frame, own] + scores[holder, text] + 0.01:
                continue
            self.codes[frame], self.codes[holder] = text, other
            holders[text], holders[other] = frame, holder

    def _fit(self, frame: Frame, text: str) -> float | None:
        times, shown = self.frame_times[frame], self.text_times[text]
        count, spare = len(times), self._spare(text)
        matched, lag = _match(times, shown)
        matched = min(matched, spare)
        if matched * 2 < count:
            return None
        followed = self.followers[frame][text]
        if not followed and not (looks_like_code(text) or text in self.indented):
            return None
        score = ADJACENT * followed - lag / (2 * self.most_open) - UNMATCHED * (count - matched)
        if spare == count:
            score += 2 + log(count)
        if not looks_like_code(text):
            if text not in self.indented and followed < count:
                return None
            score -= 3
        return score + self._hint(frame, text)

    def _hint(self, frame: Frame, text: str) -> float:
        called, words = names_in(text)
        if frame.function == "<module>" and words & {"self", "return", "yield"}:
            return -6
        if frame.function in called:
            return -1.5
        for name in called & self.files.keys():
            if frame.file in self.files[name]:
                return 1.5
            if f"self.{name}(" in text:
                return -1.5
        return 0.0


def _match(times: list[int], shown: list[int]) -> tuple[int, int]:
    """How many of the times find a later one among those shown, and how long they wait in all."""
    matched = lag = at = 0
    for time in times:
        at = bisect_right(shown, time, at)
        if at == len(shown):
            break
        matched, lag, at = matched + 1, lag + shown[at] - time, at + 1
    return matched, lag
