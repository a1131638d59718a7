"""Steps whose counter has no name beside it: rows under a table's header, and some trainers' fixed layouts."""

from tracesift.model.observations import Step
from tracesift.parse.losses import NOT_FINITE, NUMBER, is_the_training_loss, loss_is_finite
from tracesift.text.patterns import LazyPattern

# By a phrase that each holds. The groups are the counters, a total and the loss.
_LAYOUTS = {
    # Darknet's.
    " avg": LazyPattern(r" {0,9}(?P<iteration>\d{1,9}): (?P<loss>\S{1,30}), \S{1,30} avg(?: loss)?, \S{1,30} rate"),
    # Stable-Baselines3 and RSL-RL print a table of figures, in which the counter has a line of its own.
    "timesteps": LazyPattern(r"\| {4}total[_ ]timesteps {1,40}\| (?P<step>\d{1,12}) {1,40}\|$"),
    "learning iteration": LazyPattern(r" {0,60}learning iteration (?P<iteration>\d{1,12})/(?P<total>\d{1,12}) {0,60}$"),
    # So does the logger of OpenAI's Baselines, which many diffusion projects keep.
    "| step ": LazyPattern(r"\| step {1,40}\| (?P<step>\d{1,12}|\d(?:\.\d\d?)?e\+\d\d) {1,40}\|$"),
    " loss ": LazyPattern(rf"\| {{1,4}}loss {{2,40}}\| (?P<loss>{NUMBER}|-?nan|-?inf) {{1,40}}\|$"),
    # XGBoost's and LightGBM's, and CatBoost's.
    "]\t": LazyPattern(r"\[(?P<iteration>\d{1,9})\]\t(?:train|valid|eval|test)[\w' -]{1,60}: ?(?:\d|nan)"),
    ":\tlearn: ": LazyPattern(r"(?P<iteration>\d{1,9}):\tlearn: "),
    # StyleGAN's.
    " kimg ": LazyPattern(r"tick (?P<tick>\d{1,9}) {1,9}kimg "),
    # Those of PyTorch's tutorials, which many scripts keep.
    "loss": LazyPattern(
        r"\[(?P<epoch>\d{1,6})(?:, {1,6}|/\d{1,6}\] ?\[ {0,6})(?P<step>\d{1,9})(?:/(?P<total>\d{1,9}))?\]\sloss"
    ),
    # OLMo's, above its figures.
    "[step=": LazyPattern(r"\[step=(?P<step>\d{1,12})/(?P<total>\d{1,12})[,\]]"),
    # ESPnet's.
    "epoch:train:": LazyPattern(r"(?:info: )?(?P<epoch>\d{1,6})epoch:train:\d{1,9}-(?P<batch>\d{1,9})batch: "),
}
SIGNS = tuple(_LAYOUTS)
_CELL = LazyPattern(rf"(?:{NUMBER}|-?nan|-?inf|[\d:]{{4,9}}|\d{{1,9}}/\d{{1,9}}|[\d.]{{1,9}}g)$")


def read_fixed_layout(text: str) -> Step | None:
    for phrase, layout in _LAYOUTS.items():
        if phrase in text and (match := layout.match(text)):
            counters = match.groupdict()
            total, loss = counters.pop("total", None), counters.pop("loss", None)
            label = ", ".join(f"{name} {value}" for name, value in counters.items()) + (f" of {total}" if total else "")
            finite = loss not in NOT_FINITE if loss else loss_is_finite(text)
            return Step(label, tuple(map(float, counters.values())), total=int(total) if total else None, finite=finite)
    return None


def split_cells(text: str) -> list[str]:
    return text.replace("|", " ").replace("training loss", "train_loss").replace("validation loss", "val_loss").split()


def read_row(cells: list[str], header: list[str]) -> Step | None:
    if len(cells) != len(header) or not all(_CELL.match(cell) for cell in cells):
        return None
    row = dict(zip(header, cells, strict=True))
    losses = [value for name, value in row.items() if "loss" in name and is_the_training_loss(name)]
    name = next((name for name in ("step", "iter", "epoch") if row.get(name, "").replace("/", "").isdecimal()), None)
    finite = not any(value in NOT_FINITE for value in losses) if losses else None
    if name is None:
        return Step("", finite=finite)
    return Step(f"{name} {row[name].replace('/', ' of ')}", (float(row[name].partition("/")[0]),), finite=finite)
