"""What a death's own traceback tells: of which script it is, and whether another death can have brought it about."""

from tracesift.job.events import is_refusal
from tracesift.model.observations import Error, Observation

NEVER_A_RESULT = ("ModuleNotFoundError", "SyntaxError", "IndentationError")
_AT_IMPORT = ("ImportError", *NEVER_A_RESULT)
MISTAKES = ("NameError", *_AT_IMPORT)  # that no other process's death can bring about


def entry_script(seen: Observation) -> str | None:
    stack = seen.stack
    return next((one.file for one in stack.frames if one.function == "<module>"), None) if stack else None


def is_a_result(error: Error) -> bool:
    """Whether another process's death can bring it about."""
    known = [one.signature for one in error.matches]
    return bool(known) and all(one.kind != "cause" or one.bystander for one in known)


def failed_at_import(end: Observation) -> bool:
    """Then it had no steps to flush."""
    stack = end.stack
    outermost = {frame.function for frame in stack.frames[:2]} if stack else set()  # a syntax error's has none
    return bool(stack and stack.exception in _AT_IMPORT and outermost <= {"<module>", ""}) or is_refusal(end)


def passes_on_another_error(seen: Observation, above: Observation, death: Observation) -> bool:
    """Whether it relays or wraps an error that the dead script cannot have had. `above` is printed just before it."""
    stack, earlier = seen.stack, death.stack
    if not (stack and earlier and isinstance(death.what, Error)):
        return False
    if stack.process == earlier.process or stack.message in earlier.message or earlier.message in stack.message:
        return False
    if stack.origin:
        return earlier.starts_at_top and earlier.role == "main"
    holds_it = stack.fate == "relay" or (above.stack is not None and above.stack.process == stack.process)
    return holds_it and entry_script(seen) is not None and entry_script(seen) == entry_script(death)
