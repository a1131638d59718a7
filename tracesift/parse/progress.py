"""Reads progress: step counters, progress bars, rows of metrics and the loss."""

from collections.abc import Container, Sequence
from functools import lru_cache
from re import Match
from typing import NamedTuple

from tracesift.model.log import Line
from tracesift.model.observations import Step
from tracesift.parse.clocks import read_duration
from tracesift.text.patterns import LazyPattern, with_zeros

# Every line of progress holds one of these, but for a row under a table's header.
SIGNS = ("loss", "cost", "step", "epoch", "iter", "batch", "update", " avg", *(f"{digit} [" for digit in range(10)))

_LONGEST_PROGRESS_LINE = 600
_FEWEST_COLUMNS = 3
_FLAGS_OF_A_CONFIG = 3  # a step may have a few, such as `overflow=False`
_NUMBER = r"[-+]?\d{1,18}(?:\.\d{1,18})?(?:e[-+]?\d{1,3})?"
_NOT_FINITE = ("nan", "inf", "-nan", "-inf")

# tqdm's, Keras's, and fastai's, whose bracket opens before the count.
_BAR = LazyPattern(
    r"(?<![\d.])(?P<done>\d{1,12})/(?P<total>\d{1,12}) (?:\[?(?P<clock>\d{1,6}(?::\d\d){1,2})<|\[[=>.]{5})"
)
_COUNTER = LazyPattern(
    r"(?<![a-z])(?P<name>epoch|step|iteration|iter|batch|update)s?(?:\(train\))?['\"]?[ :=#]{0,9}\[? {0,9}"
    r"(?P<value>\d{1,12}(?:\.\d{1,4})?)"
    r"(?:\] {0,3}\[ {0,9}(?P<inner>\d{1,12}))?(?: ?/ {0,9}(?P<total>\d{1,12}))?"
)
# These stand just before a counter's name.
_PREFIX = LazyPattern(r"[a-z0]_$")
_COUNTS_UP = LazyPattern(r"(?:global|train|cur(?:r|rent)?|env|total|num(?=_update))_\w+$")
_MEASURES = LazyPattern(r"(?:(?:loss|best|max)\w{0,12}_|per[ _]|\b(?:m?s|secs?|time)/)$")
_FLAG = LazyPattern(r"[=:] ?(?:true|false|none|null)\b")
_SET_UP = LazyPattern(r"epochs['\"]? ?[=:] ?0+(?![0/])|\bloaded\b")
_METRIC = LazyPattern(
    r"(?:loss|err|acc|accuracy|lr|time|ppl|speed|reward|cost)\w{0,12}\W{1,9}(?:\d{1,12}\.\d|nan)"
    r"|it/s|s/it|\] complete\."
)
_LOSS = LazyPattern(
    rf"(?<![a-z_])(?P<name>(?:[a-z]{{1,12}}[_/ -])?(?:loss|cost)(?:[_/]?[a-z]{{1,5}})??)['\"]?"
    rf"[ \t:=]{{1,9}}(?:tensor\(|\[|['\"])?"
    rf"(?P<value>{_NUMBER}|-?(?:nan|inf)\b)"
)
_SETTINGS = ("scale", "weight", "_alpha", "_beta", "_gamma", "_coef", "_eps", "_mult", "_ratio")
_NOT_THE_TRAINING_LOSS = ("best", "min", "lowest", "prev", "val", "eval", "test", "dev", *_SETTINGS)
_BEST_SO_FAR = LazyPattern(r"\bbest\b\D{0,40}$")
_NAN_GRADIENT = LazyPattern(r"grad_norm['\"]?[ :=']{1,4}nan")
_NAN_ITERATIONS = LazyPattern(r"number of nan iterations: +[1-9]")
_CLOSING_AVERAGE = LazyPattern(r"train_runtime|train_loss {4,40}= ")  # the Trainer's, over the whole run
_KERAS_EPOCH = LazyPattern(r"epoch \d{1,9}/\d{1,9}\s*$")
_KERAS_BAR = LazyPattern(r"\s*(\d{1,12}/\d{1,12}) ")
_DARKNET = LazyPattern(r" {0,9}(\d{1,9}): (\S{1,30}), \S{1,30} avg(?: loss)?, \S{1,30} rate")
# Stable-Baselines3 and RSL-RL print a table of figures, in which the counter has a line of its own.
_TIMESTEPS = LazyPattern(r"\| {4}total[_ ]timesteps {1,40}\| (\d{1,12}) {1,40}\|$")
_LEARNING = LazyPattern(r" {0,60}learning iteration (\d{1,12})/(\d{1,12}) {0,60}$")
_PREPARES = LazyPattern(
    r"load|generating|tokeniz|\bmap\b|filter|scanning|cach|prepar|process|extract|convert|pretrain|dataset:| examples/s"
)
_CELL = LazyPattern(rf"(?:{_NUMBER}|-?nan|-?inf|[\d:]{{4,9}}|\d{{1,9}}/\d{{1,9}}|[\d.]{{1,9}}g)$")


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
        step = None
        if "/" in text or "loss" in text or "step" in text or "epoch" in text or "iter" in text or "batch" in text:
            step = _read_step(text) or _read_lone_counter(text)
            if step is None and "loss" in text and len(cells := _cells(text)) >= _FEWEST_COLUMNS - 1:
                header = cells
            if step is None and text.startswith("epoch ") and _KERAS_EPOCH.match(text):
                epoch = line
            elif step and epoch and epoch.writer.key == line.writer.key and _is_a_keras_bar(step, text):
                step = step._replace(label=_keras_label(epoch, text))
        if " avg" in text and (match := _DARKNET.match(text)):
            step = Step(f"iteration {match[1]}", (float(match[1]),), finite=match[2] not in _NOT_FINITE)
        if header and text.lstrip(" |")[:1].isdigit():
            # YOLO's row is its bar's caption.
            if step is None:
                step = _read_row(_cells(text.partition(": ")[0]), header)
            elif step.finite is None and (row := _read_row(_cells(text.partition(":")[0]), header)):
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
    }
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
    finite = _loss_is_finite(text) if layout.digits_tell else layout.finite
    loss = (layout.loss[0], text[layout.loss[1]]) if layout.loss else None
    parts: dict[str, str] = {}
    counters: list[float] = []
    total = ""
    for name, value_at, total_at in layout.counters:
        value, total = text[value_at], text[total_at]
        parts[name] = f"{name} {value if '.' in value else int(value)}" + (f" of {total}" if total else "")
        counters.append(float(value))
    if layout.has_bar and (bar := _BAR.search(text)):
        named = bool(parts or layout.unit)
        training = named or finite is not None or ("train" in text and not _PREPARES.search(text))
        unit = "epoch " if layout.unit == "epoch" and not parts else "step " if training else ""
        parts["step"] = f"{unit}{bar['done']} of {bar['total']}"
        elapsed = int(read_duration(bar["clock"])) if bar["clock"] else None
        counters.append(float(bar["done"]))
        return Step(", ".join(parts.values()), tuple(counters), training, elapsed, int(bar["total"]), finite, loss=loss)
    return Step(
        ", ".join(parts.values()), tuple(counters), total=int(total) if total else None, finite=finite, loss=loss
    )


def _read_lone_counter(text: str) -> Step | None:
    if "timesteps" in text and (match := _TIMESTEPS.match(text)):
        return Step(f"step {match[1]}", (float(match[1]),))
    if "learning" in text and (match := _LEARNING.match(text)):
        return Step(f"iteration {match[1]} of {match[2]}", (float(match[1]),), total=int(match[2]))
    return None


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
    finite = _loss_is_finite(shape) if "loss" in shape or "cost" in shape else None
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
        if not _counts(match, has_loss=finite is not None):
            continue
        value, inner, total = (slice(*match.span(group)) for group in ("value", "inner", "total"))
        counters.setdefault(match["name"], (match["name"], value, slice(0) if match["inner"] else total))
        if match["inner"]:
            counters.setdefault("step", ("step", inner, total))
    if not (has_bar or counters or finite is not None):
        return None
    loss = _training_loss(shape) if finite else None
    place = loss and (loss["name"], slice(*loss.span("value")))
    digits_tell = "nan iter" in shape or _NAN_GRADIENT.search(shape) is not None
    return _Layout(list(counters.values()), has_bar, finite, unit, place, digits_tell)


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
    if not before.endswith(("_", "/", "per ")):
        return True
    if _MEASURES.search(before):
        return False
    if not _PREFIX.search(before):
        return True
    return _COUNTS_UP.search(before + match["name"]) is not None or (has_loss and not fraction)


def _loss_is_finite(text: str) -> bool | None:
    if "train_" in text and _CLOSING_AVERAGE.search(text):
        return None
    if match := _training_loss(text):
        if match["value"] == "inf" and _BEST_SO_FAR.search(text[: match.start()]):
            return None  # where a search for the lowest loss starts
        # Hugging Face's Trainer filters NaN losses, and logs 0.0 in their place.
        hidden = match["value"] in ("0.0", "0") and _NAN_GRADIENT.search(text) is not None
        return match["value"] not in _NOT_FINITE and not hidden
    # Megatron leaves a NaN loss out, and counts it.
    return False if "nan iter" in text and _NAN_ITERATIONS.search(text) else None


def _training_loss(text: str) -> Match[str] | None:
    losses = _LOSS.compiled.finditer(text)
    return next((one for one in losses if not any(word in one["name"] for word in _NOT_THE_TRAINING_LOSS)), None)


def _cells(text: str) -> list[str]:
    return text.replace("|", " ").replace("training loss", "train_loss").replace("validation loss", "val_loss").split()


def _read_row(cells: list[str], header: list[str]) -> Step | None:
    if len(cells) != len(header) or not all(_CELL.match(cell) for cell in cells):
        return None
    row = dict(zip(header, cells, strict=True))
    losses = [
        value
        for name, value in row.items()
        if "loss" in name and not any(word in name for word in _NOT_THE_TRAINING_LOSS)
    ]
    name = next((name for name in ("step", "iter", "epoch") if row.get(name, "").replace("/", "").isdecimal()), None)
    finite = not any(value in _NOT_FINITE for value in losses) if losses else None
    if name is None:
        return Step("", finite=finite)
    return Step(f"{name} {row[name].replace('/', ' of ')}", (float(row[name].partition("/")[0]),), finite=finite)
