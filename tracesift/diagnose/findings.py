"""Folds hits into findings, and words each one's advice for the case at hand."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tracesift.diagnose.analysis import Analysis
from tracesift.diagnose.folding import masked
from tracesift.diagnose.hit import Hit, Weight
from tracesift.model.report import Finding, Standing
from tracesift.model.signature import CONFIDENCE_ORDER, Advice
from tracesift.signatures.advice import fitting_advice
from tracesift.signatures.searcher import Searcher
from tracesift.text.english import shortened
from tracesift.text.patterns import LazyPattern

MOST_EVIDENCE = 20
_LONGEST_DETAIL = 200
_LONGEST_MESSAGE = 2000
_LONGEST_TITLE = 160
_NCCL_HOST = LazyPattern(r"(?<![\w.-])([A-Za-z][\w.-]*):\d+:\d+ \[\d+\] ")
_STANDING_ORDER: tuple[Standing, ...] = ("cause", "symptom", "independent", "survived")
_CUT_OFF = "A traceback that is cut off before its error"
_PASTE_THE_REST = Advice("check", "Fetch the rest of the traceback: its last line names the error.")


def group_hits(hits: Sequence[Hit], root: Hit | None) -> list[list[Hit]]:
    """One group a failure, the root cause's first. Each group's hits take the standing of its best."""
    groups: dict[object, list[Hit]] = defaultdict(list)
    # "Exit code 1" adds nothing to the error before it.
    vague = all(hit.weight == Weight.LAST_RESORT for hit in hits) or (root and root.weight == Weight.LAST_RESORT)
    for hit in sorted(hits, key=lambda hit: hit is not root):
        if hit.weight == Weight.LAST_RESORT and not vague:
            continue
        groups[hit.id or (hit.exception, masked(_message(hit))), hit.standing == "survived"].append(hit)
    for group in groups.values():
        standings = {hit.standing for hit in group}
        best: Standing = (
            "cause" if "cause" in standings else "independent" if "independent" in standings else group[0].standing
        )
        for hit in group:
            hit.standing = best
    return sorted(groups.values(), key=lambda group: (_STANDING_ORDER.index(group[0].standing), group[0].weight))


def make_finding(
    group: Sequence[Hit], related: Sequence[Hit], analysis: Analysis, context: Mapping[str, str], searcher: Searcher
) -> Finding:
    """`related` are the hits that it explains: a kernel's assert has no stack, but the exception that follows does."""
    first = group[0]
    signature = first.signature
    raised = [hit for hit in (*group, *related) if hit.stack or hit.exception]
    witness = min(
        raised, key=lambda hit: (hit.stack is None, hit.id != first.id, hit.rank != first.rank), default=first
    )
    stack = witness.place or next((hit.place for hit in group if hit.place), None)
    frames = tuple(frame for frame in stack.frames if frame.user) if stack else ()
    details = {name: shortened(value, _LONGEST_DETAIL) for name, value in {**first.details, **analysis.details}.items()}
    lines = (*(line for hit in group[:MOST_EVIDENCE] for line in hit.evidence), *analysis.evidence)
    is_summary = bool(witness.stack and witness.stack.role == "launcher" and first.kind == "symptom")
    return Finding(
        id=first.id,
        title=signature.title if signature else shortened(first.text, _LONGEST_TITLE) or _CUT_OFF,
        confidence=max((hit.confidence for hit in group), key=CONFIDENCE_ORDER.__getitem__),
        evidence=tuple(dict.fromkeys(lines))[:MOST_EVIDENCE],
        standing=first.standing,
        kind=first.kind,
        explanation=signature.explanation if signature else "",
        remarks=analysis.remarks,
        advice=tuple(fitting_advice(signature, first.text, details, context, searcher))
        if signature
        else ()
        if first.text
        else (_PASTE_THE_REST,),
        details=details,
        exception=None if is_summary else witness.exception,
        message=shortened(_message(first), _LONGEST_MESSAGE),
        frame=frames[-1] if frames else None,
        user_frames=frames,
        origin=_origin(witness),
        ranks=tuple(sorted({hit.rank for hit in group if hit.rank is not None})),
        hosts=tuple(sorted({host for hit in group if (host := _host(hit))})),
        count=sum(hit.stack.count if hit.stack else hit.line.repeats for hit in group),
        described=first.described,
        fault=signature.fault if signature else "unknown",
        retry=signature.retry if signature else None,
        sources=signature.sources if signature else (),
    )


def _message(hit: Hit) -> str:
    return hit.text.removeprefix(hit.exception or "").lstrip(": ")


def _origin(hit: Hit) -> str | None:
    if hit.kind == "hang" and hit.stack and hit.place is not hit.stack:
        return "a worker"
    return hit.stack.origin if hit.stack and hit.stack.origin != "torchrun summary" else None


def _host(hit: Hit) -> str | None:
    named = hit.details.get("host") or hit.details.get("node")
    # A job that is ended from outside hears of it on a healthy host.
    if named or hit.stops:
        return named
    nccl = _NCCL_HOST.search(hit.line.text[:300]) if " NCCL " in hit.line.text else None
    return (hit.end and hit.end.host) or hit.line.writer.host or (nccl[1] if nccl else None)
