"""Finds the training loss among a line's figures. Texts are in lower case."""

from re import Match

from tracesift.text.patterns import LazyPattern

NUMBER = r"[-+]?\d{1,18}(?:\.\d{1,18})?(?:e[-+]?\d{1,3})?"
NOT_FINITE = ("nan", "inf", "-nan", "-inf")
_OF_TRAINING = "train|avg|average|mean|total|running|reduced"
_LOSS = LazyPattern(
    rf"(?<![a-z_])(?P<name>(?:(?:(?:{_OF_TRAINING})_)?[a-z]{{1,12}}[_/ -])?(?:{_OF_TRAINING}|crossentropy)?"
    rf"(?:loss|cost)(?:[_/]?[a-z]{{1,5}})??)['\"]?"
    rf"[ \t:=]{{1,9}}(?:tensor\(|\[|['\"])?"
    rf"(?P<value>{NUMBER}|-?(?:nan|inf)\b)"
)
_SETTINGS = ("scale", "weight", "_alpha", "_beta", "_gamma", "_coef", "_eps", "_mult", "_ratio")
_NOT_THE_TRAINING_LOSS = ("best", "min", "lowest", "prev", "val", "eval", "test", "dev", *_SETTINGS)
_BEST_SO_FAR = LazyPattern(r"\bbest\b\D{0,40}$")
_NAN_GRADIENT = LazyPattern(r"grad_norm['\"]?[ :=']{1,4}nan")
_NAN_ITERATIONS = LazyPattern(r"number of nan iterations: +[1-9]")
_CLOSING_AVERAGE = LazyPattern(r"train_runtime|train_loss {4,40}= ")  # the Trainer's, over the whole run


def loss_is_finite(text: str) -> bool | None:
    if "train_" in text and _CLOSING_AVERAGE.search(text):
        return None
    if match := training_loss(text):
        if match["value"] == "inf" and _BEST_SO_FAR.search(text[: match.start()]):
            return None  # where a search for the lowest loss starts
        # Hugging Face's Trainer filters NaN losses, and logs 0.0 in their place.
        hidden = match["value"] in ("0.0", "0") and _NAN_GRADIENT.search(text) is not None
        return match["value"] not in NOT_FINITE and not hidden
    # Megatron leaves a NaN loss out, and counts it.
    return False if "nan iter" in text and _NAN_ITERATIONS.search(text) else None


def training_loss(text: str) -> Match[str] | None:
    losses = _LOSS.compiled.finditer(text)
    return next((one for one in losses if is_the_training_loss(one["name"])), None)


def is_the_training_loss(name: str) -> bool:
    return not any(word in name for word in _NOT_THE_TRAINING_LOSS)


def digits_tell(text: str) -> bool:
    """Whether two lines that differ only in their digits may differ in whether the loss is finite."""
    return "nan iter" in text or _NAN_GRADIENT.search(text) is not None
