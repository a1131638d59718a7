"""One run to one incident."""

from collections.abc import Sequence
from dataclasses import replace

from tracesift.diagnose import loss
from tracesift.diagnose.analysis import Analysis
from tracesift.diagnose.causes import demote_later_commands, find_root
from tracesift.diagnose.collect import collect_hits, cut_off_hits, last_words_hits
from tracesift.diagnose.culprit import find_culprit, rank_states
from tracesift.diagnose.findings import group_hits, make_finding
from tracesift.diagnose.folding import classify, fold, mark_copies, were_shuffled
from tracesift.diagnose.hangs import Scene, describe_workers, hang_hits
from tracesift.diagnose.hit import Hit, Weight
from tracesift.diagnose.interrupts import first_interrupt
from tracesift.diagnose.job import Job
from tracesift.diagnose.pace import final_pace, last_progress
from tracesift.diagnose.survival import Survival
from tracesift.model.report import Finding, Incident, Outcome
from tracesift.model.run import Run
from tracesift.signatures import Database
from tracesift.signatures.context import read_context
from tracesift.signatures.searcher import Searcher
from tracesift.signatures.shapes import ShapeMatcher

NO_FAILURE = "Nothing in this log shows a failure"
_INTERRUPTED = "Stopped with Ctrl-C, and nothing shows a stall"
_ADVANCING = "The progress bar was still advancing."
_DUMP = "A stack dump that shows no known kind of hang"
_DUMP_AGAIN = "Take a second dump a minute later. If the job has not moved, it is stuck at this place."
_ONLY_A_LEAD = "Only a lead: "
_RECOVERED = "The run went on after a failure"


class Inquiry:
    """Everything gathered about one run."""

    def __init__(self, run: Run, database: Database, searcher: Searcher, shapes: ShapeMatcher) -> None:
        self._database, self._searcher, self._shapes = database, searcher, shapes
        self._job = Job(run)
        stacks = mark_copies([classify(stack, shapes, self._job) for stack in run.stacks])
        classified = dict(zip(map(id, run.stacks), stacks, strict=True))
        events = [event._replace(stack=classified[id(event.stack)]) if event.stack else event for event in run.events]
        self.run = run._replace(stacks=stacks, events=events)
        self._interrupt = first_interrupt(self.run)
        self._scene = Scene(self.run, shapes, self._interrupt is not None)
        self._pace = final_pace(self.run)
        self.hits, self.described = collect_hits(self.run, database, searcher)
        self.hits += hang_hits(self.run, self._scene, self._pace, database) + loss.divergence_hits(self.run, database)
        if not self._interrupt and all(hit.end and hit.weight == Weight.LAST_RESORT for hit in self.hits):
            self.hits += last_words_hits(self.run, database, searcher) or ([] if self.hits else cut_off_hits(self.run))

    @property
    def has_machine_output(self) -> bool:
        return bool(self.hits or self.run.stacks or self._interrupt)

    @property
    def _ends_in_a_dump(self) -> bool:
        moved = self.run.last_step_position
        return any(stack.fate == "snapshot" and stack.lines[0].position > moved for stack in self._scene.stacks)

    def conclude(self, hits: list[Hit]) -> Incident:
        hits = sorted(hits, key=lambda hit: hit.position)
        survival = Survival(self.run)
        carriers = {stack.process: stack for stack in self.run.stacks if stack.fate == "relay" and stack.user_frame}
        for hit in hits:
            hit.rank = self._job.rank_of_hit(hit)
            if hit.place and not hit.place.user_frame:
                hit.place = carriers.get(hit.place.process, hit.place)
            hit.place = hit.place or (self._scene.dump_after(hit.line) if hit.signature else None)
            if survival.is_only_a_mention(hit) if hit.described else survival.survived(hit):
                hit.standing = "survived"
        demote_later_commands(self.run, hits)
        root = find_root(hits, self._interrupt)
        live = [hit for hit in hits if hit.standing != "survived"]
        groups = group_hits(hits, root)
        analyses = [self._analyse(group, live) for group in groups]
        findings = [self._finding(group, live, analysis) for group, analysis in zip(groups, analyses, strict=True)]
        analysis = analyses[0] if root else Analysis()
        culprit = find_culprit(self.run, self._job, groups[0], live, analysis) if root else None
        if culprit and culprit.host and not findings[0].hosts:
            findings[0] = replace(findings[0], hosts=(culprit.host,))
        outcome = self._outcome(root, findings, analysis)
        stall = analysis.stall_seconds or self._pace.stall_seconds
        activities = {id(stack): shape.says for stack in self._scene.stacks if (shape := self._shapes.shape_of(stack))}
        matched = {id(hit.stack): hit.id for hit in reversed(hits) if hit.stack and hit.id and hit.kind != "hang"}
        dumped = outcome == "no-failure-found" and not root and self._ends_in_a_dump
        titles = {
            "interrupted": _INTERRUPTED,
            "recovered": _RECOVERED,
            "no-failure-found": _DUMP if dumped else NO_FAILURE,
        }
        advancing = self._pace.advancing and outcome == "interrupted"
        doubt = _ONLY_A_LEAD if outcome == "no-failure-found" else ""
        return Incident(
            outcome=outcome,
            title=doubt + findings[0].title if root else titles[outcome],
            findings=tuple(findings),
            stacks=fold(self.run.stacks, activities, matched, root.stack if root else None),
            lines=tuple(self.run.lines),
            culprit=culprit,
            ranks=rank_states(self._job, culprit, live) if root else {},
            progress=last_progress(self.run, stall, self._pace.stalled_at),
            remarks=(_ADVANCING,) if advancing else (_DUMP_AGAIN,) if dumped else (),
            announced=tuple(dict.fromkeys(header.name for header in self.run.announced if header.role == "worker")),
            unplaced=tuple(self.run.unplaced),
            untangled=were_shuffled(self.run.stacks),
        )

    def _analyse(self, group: Sequence[Hit], live: Sequence[Hit]) -> Analysis:
        match group[0].analysis:
            case "gpu-memory":
                from tracesift.diagnose.gpu_memory import triage

                return triage(next((hit.text for hit in group if " free" in hit.text), group[0].text))
            case "collectives" if group[0].standing == "cause":
                from tracesift.diagnose.collectives import compare_ranks

                return compare_ranks(self.run, live, self._job)
            case "workers":
                return describe_workers(self.run, self._scene)
            case loss.NAME:
                return loss.describe_divergence(self.run)
        return Analysis()

    def _finding(self, group: Sequence[Hit], live: Sequence[Hit], analysis: Analysis) -> Finding:
        first = group[0]
        if analysis.becomes and (signature := self._database.get(analysis.becomes)):
            first.signature, first.explains = signature, signature.explains
        related = [hit for hit in live if hit.echoes(first)] if first.standing == "cause" else []
        return make_finding(
            group, related, analysis, read_context(self.run.lines, self._database, self._searcher), self._searcher
        )

    def _outcome(self, root: Hit | None, findings: Sequence[Finding], analysis: Analysis) -> Outcome:
        if root and root.weight in (Weight.HUNCH, Weight.WARNING) and root.confidence == "low":
            return "interrupted" if self._interrupt else "no-failure-found"
        if root:
            return "hung" if root.kind == "hang" or analysis.stalled else "failed"
        if self._interrupt:
            return "interrupted"
        return "recovered" if findings else "no-failure-found"
