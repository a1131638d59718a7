"""Reads progress: step counters and progress bars."""

from collections.abc import Container, Sequence
from functools import lru_cache
from re import Match
from typing import NamedTuple

from tracesift.model.log import Line
from tracesift.model.observations import Step
from tracesift.parse import step_rows
from tracesift.parse.clocks import read_duration
from tracesift.parse.losses import digits_tell, loss_is_finite, training_loss
from tracesift.parse.step_rows import read_fixed_layout, read_row, split_cells
from tracesift.text.patterns import LazyPattern, with_zeros

# Every line of progress holds one of these, but for a row under a table's header.
SIGNS = (
    *("loss", "cost", "step", "epoch", "iter", "batch", "update", "episode", "round ", "it ["),
    *(*step_rows.SIGNS, *(f"{digit} [" for digit in range(10))),
)

_LONGEST_PROGRESS_LINE = 600
_FEWEST_COLUMNS = 3
_FLAGS_OF_A_CONFIG = 3  # a step may have a few, such as `overflow=False`

# tqdm's, also for a loop of unknown length; Keras's; and fastai's, whose bracket opens before the count.
_BAR = LazyPattern(
    r"(?<![\d.])(?P<done>\d{1,12})(?:/(?P<total>\d{1,12}) |it (?=\[[\d:]{4,12}, ))"
    r"(?:\[?(?P<clock>\d{1,6}(?::\d\d){1,2})(?:<(?P<remaining>\d{1,6}(?::\d\d){1,2})?|,)|\[[=>.]{5})"
)
_COUNT = r"(?:\d{1,3}(?:,\d{3}){1,3}(?![\d.])|\d{1,12})"
_COUNTER = LazyPattern(
    r"(?<![a-z])(?P<name>epoch|step|iteration|iter|batch|update|episode|round|ep|^it)s?(?:\(train\))?"
    rf"['\"]?[ :=#]{{0,9}}\[? {{0,9}}(?P<value>{_COUNT}(?:\.\d{{1,4}})?(?:k\b)?)(?: ?/ {{0,9}}(?P<total>{_COUNT}))?"
    # The count within an epoch, as in `Epoch: [3][ 40/500]`. With a percentage, it is one of samples.
    r"(?:(?:\] {0,3}[\[(]| {1,3}\[)(?= {0,9}\d{1,12} ?[/\]]) {0,9}(?P<inner>\d{1,12})"
    r"(?: ?/ {0,9}(?P<inner_total>\d{1,12})(?P<share> \(\d{1,3}%)?)?)?"
)
# These words also name other things, so they count only as a line's first counter.
_WEAK_NAMES = ("episode", "round", "ep")
# These stand just before a counter's name.
_PREFIX = LazyPattern(r"[a-z0]_$")
_COUNTS_UP = LazyPattern(r"(?:global|train|cur(?:r|rent)?|env|total|num(?=_update))_\w+$")
_MEASURES = LazyPattern(r"(?:(?:loss|best|max)\w{0,12}_|per[ _]|fps |\b(?:m?s|secs?|time)/)$")
_FLAG = LazyPattern(r"[=:] ?(?:true|false|none|null)\b")
_SET_UP = LazyPattern(r"epochs['\"]? ?[=:] ?0+(?![0/])|\bloaded\b")
_METRIC = LazyPattern(
    r"(?:loss|err|acc|accuracy|lr|time|ppl|speed|reward|cost|elapsed|throughput)\w{0,12}\W{1,9}(?:\d{1,12}\.\d|nan)"
    r"|it/s|s/it|\] complete\.|step_avg|episodic_return|\bfps\b"
)
_KERAS_EPOCH = LazyPattern(r"epoch \d{1,9}/\d{1,9}\s*$")
_KERAS_BAR = LazyPattern(r"\s*(\d{1,12}/\d{1,12}) ")
_PREPARES = LazyPattern(
    r"load|generating|tokeniz|\bmap\b|filter|scanning|cach|prepar|process|extract|convert|pretrain|dataset:| examples/s"
)


def find_steps(lines: Sequence[Line], unsigned: Container[str], passage: Sequence[Line]) -> dict[int, Step]:
    """By position. `lines` are those of the passage that belong to no stack; `unsigned` texts hold no SIGNS."""
    steps = {}
    header: list[str] = []
    epoch: Line | None = None
    for line in lines:
        epoch = None if line.after_gap else epoch
        if line.text in unsigned and not (header and line.text.lstrip(" |")[:1].isdigit()):
            continue
        text = line.text[:_LONGEST_PROGRESS_LINE].lower()
        step = _read_step(text)
        if not (step and step.counters) and (fixed := read_fixed_layout(text)):
            step = fixed._replace(loss=step.loss) if step else fixed
        if step is None and "loss" in text and len(cells := split_cells(text)) >= _FEWEST_COLUMNS - 1:
            header = cells
        if step is None and text.startswith("epoch ") and _KERAS_EPOCH.match(text):
            epoch = line
        elif step and epoch and epoch.writer.key == line.writer.key and _is_a_keras_bar(step, text):
            step = step._replace(label=_keras_label(epoch, text))
        if header and text.lstrip(" |")[:1].isdigit():
            # YOLO's row is its bar's caption.
            if step is None:
                step = read_row(split_cells(text.partition(": ")[0]), header)
            elif step.finite is None and (row := read_row(split_cells(text.partition(":")[0]), header)):
                label = step.label if step.training else f"{row.label}, step {step.label}".removeprefix(", ")
                step = step._replace(label=label, finite=row.finite, training=True)
        if step and step.elapsed is not None and text.rstrip().endswith("]"):
            index = line.position - passage[0].position + 1
            glued = any(other.number == line.number and other.text.strip() for other in passage[index : index + 1])
            step = step if glued else step._replace(closed=True)
        if step:
            steps[line.position] = step
    return _with_training_bars(steps)


def _is_a_keras_bar(step: Step, text: str) -> bool:
    """Keras names the epoch on a line of its own, above such a one."""
    return step.finite is not None and ("s/step" in text or " eta: " in text) and "epoch" not in step.label


def _keras_label(epoch: Line, text: str) -> str:
    bar = _KERAS_BAR.match(text)
    return (epoch.text.strip().lower() + (f", step {bar[1]}" if bar else "")).replace("/", " of ")


def _with_training_bars(steps: dict[int, Step]) -> dict[int, Step]:
    """A bar without a caption counts training steps if the loss is logged while it runs."""
    if all(step.training for step in steps.values()):
        return steps
    row = list(steps.values())
    totals = {
        before.total
        for before, between, after in zip(row, row[1:], row[2:], strict=False)
        if before.elapsed is not None and before.total == after.total and between.training and between.elapsed is None
    } - {None}  # only its total tells one bar from another
    return {
        position: step._replace(training=True, label=f"step {step.label}")
        if not step.training and step.total in totals
        else step
        for position, step in steps.items()
    }


def _read_step(text: str) -> Step | None:
    layout = _layout(with_zeros(text))
    if layout is None:
        return None
    finite = loss_is_finite(text) if layout.digits_tell else layout.finite
    loss = (layout.loss[0], text[layout.loss[1]]) if layout.loss else None
    parts: dict[str, str] = {}
    counters: list[float] = []
    total = ""
    for name, value_at, total_at in layout.counters:
        value, total = text[value_at], text[total_at]
        parts[name] = f"{name} {int(value) if value.isdecimal() else value}" + (f" of {total}" if total else "")
        counters.append(float(value.replace(",", "").replace("k", "e3")))
    if layout.has_bar and (bar := _BAR.search(text)):
        if bar[0].startswith("0it"):  # a loop over nothing
            return None
        named = bool(parts or layout.unit)
        training = named or finite is not None or ("train" in text and not _PREPARES.search(text))
        unit = "epoch " if layout.unit == "epoch" and not parts else "step " if training else ""
        parts["step"] = f"{unit}{bar['done']}" + (f" of {bar['total']}" if bar["total"] else "")
        elapsed, remaining = (int(read_duration(one)) if one else None for one in bar.group("clock", "remaining"))
        counters.append(float(bar["done"]))
        return Step(
            ", ".join(parts.values()),
            tuple(counters),
            training,
            elapsed,
            _count(bar["total"]),
            finite,
            loss=loss,
            remaining=remaining,
        )
    return Step(", ".join(parts.values()), tuple(counters), total=_count(total), finite=finite, loss=loss)


def _count(printed: str | None) -> int | None:
    return int(printed.replace(",", "")) if printed else None


class _Layout(NamedTuple):
    counters: list[tuple[str, slice, slice]]  # each one's name, and where its value and its total stand
    has_bar: bool
    finite: bool | None
    unit: str  # what the bar counts, if its caption says so: `Epoch: 40%`
    loss: tuple[str, slice] | None  # its name, and where its value stands
    digits_tell: bool  # whether the loss is finite


@lru_cache(1024)
def _layout(shape: str) -> _Layout | None:
    """What a line of progress holds, apart from its digits: a log has few such shapes, and many lines of each."""
    has_bar = " [" in shape and _BAR.search(shape) is not None
    finite = loss_is_finite(shape) if "loss" in shape or "cost" in shape else None
    if not has_bar and finite is None and not _METRIC.search(shape) and "nan iter" not in shape:
        return None
    if not has_bar and _is_config(shape, has_loss=finite is not None):
        return None
    counters: dict[str, tuple[str, slice, slice]] = {}
    unit = ""
    for match in _COUNTER.compiled.finditer(shape):
        if shape.startswith("%", match.end()):
            unit = match["name"]
            continue
        name = match["name"]
        if not _counts(match, has_loss=finite is not None) or (name in _WEAK_NAMES and (counters or has_bar)):
            continue
        value, total, inner, inner_total = (
            slice(*match.span(one)) for one in ("value", "total", "inner", "inner_total")
        )
        counters.setdefault(name, (name, value, total))
        if match["inner"] and not has_bar:
            counters.setdefault("step", ("sample" if match["share"] else "step", inner, inner_total))
    if not (has_bar or counters or finite is not None):
        return None
    loss = training_loss(shape) if finite else None
    place = loss and (loss["name"], slice(*loss.span("value")))
    return _Layout(list(counters.values()), has_bar, finite, unit, place, digits_tell(shape))


def _is_config(shape: str, has_loss: bool) -> bool:
    """Settings look like a step's figures, but stand among flags or beside the number of epochs."""
    flagged = "true" in shape or "false" in shape or "none" in shape or "null" in shape
    flags = len(_FLAG.compiled.findall(shape)) if flagged else 0
    return flags >= _FLAGS_OF_A_CONFIG if has_loss else bool(flags or _SET_UP.search(shape))


def _counts(match: Match[str], has_loss: bool) -> bool:
    """Whether this is a counter, unlike `ms/batch 31`, `loss_epoch=0.5` and `warmup_steps=100`."""
    before, fraction = match.string[: match.start()][-20:], "." in match["value"]
    if fraction and match["name"] != "epoch":
        return False
    if not before.endswith(("_", "/", "per ", "fps ")):
        return True
    if _MEASURES.search(before):
        return False
    if not _PREFIX.search(before):
        return True
    if match["name"] in _WEAK_NAMES:
        return False
    return _COUNTS_UP.search(before + match["name"]) is not None or (has_loss and not fraction)
