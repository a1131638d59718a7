"""Rebuilds tracebacks that several writers printed into one another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tracesift.model.log import Line
from tracesift.model.stacks import Frame
from tracesift.tracebacks.tokens import EXCEPTION, HEADER, REPEAT, TEXT, Token
from tracesift.tracebacks.traces import SILENCE, Draft, Trace
from tracesift.untangle.interleaving import Interleaving
from tracesift.untangle.pieces import Piece, cut_into_pieces
from tracesift.untangle.search import search
from tracesift.untangle.sources import learn_sources
from tracesift.untangle.steps import SearchStep, make_steps

MAX_EXAMPLES = 200  # whole tracebacks that an interleaving learns from
MAX_FRAMES, MAX_DISTINCT_FRAMES = 200_000, 5_000  # past these, the lines are left in the order printed


def untangle(draft: Draft, lines: Sequence[Line], tokens: Sequence[Token]) -> None:
    """Reads the draft's doubtful traces again, with the lines around them, and replaces them."""
    interleavings = list(_interleavings(draft, lines, tokens))
    taken = {at for indices in interleavings for at in indices}
    frames = Counter(tokens[at].frame for at in taken if tokens[at].frame)
    if frames.total() > MAX_FRAMES or len(frames) > MAX_DISTINCT_FRAMES:
        for trace in draft.traces:
            trace.inferred = trace.doubtful
        return
    draft.traces[:] = [trace for trace in draft.traces if not trace.doubtful]
    draft.rest[:] = [entry for entry in draft.rest if entry[0] not in taken]
    whole = [trace for trace in draft.traces if trace.opening == "header" and trace.exception]
    examples = whole[: MAX_EXAMPLES // len(interleavings)]
    known = {Frame(*frame[:3]): frame.code for trace in examples for frame in trace.frames if frame.code}
    stepped = []
    for indices in interleavings:
        pieces = cut_into_pieces(indices, lines, tokens)
        stepped.append(make_steps(pieces, learn_sources(pieces, known)))
    total = sum(len(steps) for steps, _ in stepped)
    for steps, foreign in stepped:
        tracebacks = search(Interleaving(steps, examples), total) if steps else []
        _add(draft, [[steps[number] for number in numbers] for numbers in tracebacks], foreign, lines)


def _interleavings(draft: Draft, lines: Sequence[Line], tokens: Sequence[Token]) -> Iterator[list[int]]:
    """The indices of each run of doubtful lines. Traces that were read whole are left out of it."""
    indices: list[int] = []
    end = 0
    for trace, following in pairwise([*draft.traces, None]):
        assert trace is not None
        limit = following.first if following else len(lines)
        if indices and (trace.first - end > SILENCE or lines[trace.first].source != lines[end].source):
            yield indices
            indices = []
        if trace.doubtful:
            end = trace.last
            indices += range(trace.first, min(limit, end + SILENCE))
        elif indices and trace.opening != "header":
            # Its writer's neighbours go on after a trace that was quoted in one piece.
            end = trace.last
            indices += range(end + 1, min(limit, end + SILENCE))
    if indices:
        yield indices


def _add(draft: Draft, tracebacks: list[list[SearchStep]], foreign: list[Piece], lines: Sequence[Line]) -> None:
    traces = []
    began = min((own[0].pieces[0].at for own in tracebacks if own[0].kind == HEADER), default=len(lines))
    for own in tracebacks:
        if _is_stray(own, began):
            draft.unplaced.append(_as_line(own[0].pieces[0], lines))
        elif any(step.frame for step in own):
            traces.append(_trace(own, lines))
        else:
            foreign += [step.pieces[0] for step in own if step.kind in (EXCEPTION, REPEAT)]
            if own[0].kind == HEADER:
                traces.append(Trace(own[0].pieces[0].at, "header"))
    _mark_overlaps(traces)
    draft.traces.extend(traces)
    draft.rest.extend((piece.at, _as_line(piece, lines)) for piece in foreign if piece.token.kind <= REPEAT)


def _is_stray(steps: list[SearchStep], began: int) -> bool:
    """One frame that no traceback leads to or goes on from, too late to be the log's cut-off start."""
    lone = steps[0].frame is not None and all(step.kind == TEXT for step in steps[1:])
    return lone and steps[0].pieces[0].at > began


def _trace(steps: list[SearchStep], lines: Sequence[Line]) -> Trace:
    head = steps[0].pieces[0]
    trace = Trace(head.at, "header" if head.token.kind == HEADER else "missing")
    if head.token.kind == HEADER and head.token.lead in ("Original", "traceback :"):
        trace.opening, trace.lead = "quoted", head.token.lead
    for step in steps:
        piece = step.pieces[0]
        if step.kind == EXCEPTION:
            trace.close(piece.at, _as_line(piece, lines), piece.token.text, piece.token.detail)
            break
        if step.frame:
            if not trace.frames:
                trace.body = piece.at
            trace.frames.append(step.frame)
        elif step.kind == REPEAT and trace.frames:
            trace.frames[-1] = trace.frames[-1]._replace(repeated=int(piece.token.text))
        trace.elided |= step.elided
        for piece in step.pieces:
            if not trace.lines or piece.at != trace.last:
                trace.lines.append(lines[piece.at])
            trace.last = piece.at
    return trace


def _as_line(piece: Piece, lines: Sequence[Line]) -> Line:
    line, token = lines[piece.at], piece.token
    if piece.whole_line and not token.lead:
        return line
    if token.kind == EXCEPTION:
        return line._replace(text=f"{token.text}: {token.detail}" if token.detail else token.text)
    return line._replace(text=token.text if token.kind == TEXT else line.text[len(token.lead) :])


def _mark_overlaps(traces: list[Trace]) -> None:
    """A trace is inferred if another writer could have printed any of it."""
    traces.sort(key=lambda trace: trace.first)
    furthest: Trace | None = None
    unfinished = False
    for trace in traces:
        if furthest and trace.first <= furthest.last:
            furthest.inferred = trace.inferred = True
        trace.inferred |= unfinished
        unfinished |= trace.exception is None
        if furthest is None or trace.last > furthest.last:
            furthest = trace
