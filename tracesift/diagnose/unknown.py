"""What the log tells of an error that no signature knows."""

from collections.abc import Iterator

from tracesift.diagnose.failures import Failure
from tracesift.diagnose.progress import last_step
from tracesift.job import Run
from tracesift.model.log import Line
from tracesift.model.observations import NATIVE_THROWS, Result, Started, Step
from tracesift.model.report import Finding
from tracesift.model.signature import Advice
from tracesift.model.stacks import Frame, Stack
from tracesift.signatures.advice import printed_fix
from tracesift.text.english import ranks_phrase, shortened

_CUT_OFF = "A traceback that is cut off before its error"
_LINES_OF_A_WHOLE_LOG = 20
_LONGEST_TITLE = 160


def title(failure: Failure) -> str:
    """Nothing marks where a message ends, so its later lines are used only if the first is plainly unfinished."""
    text = failure.text
    if failure.exception and text.startswith(NATIVE_THROWS) and failure.error:
        below = (line.text.partition("what():")[2].strip() for line in failure.error.lines)
        said = next(filter(None, below), "") or failure.line.text.partition(f"{failure.exception}: ")[2]
        text = f"Uncaught C++ exception {failure.exception}: {said.strip()}".removesuffix(": ")
    elif failure.error and failure.error.lines:
        second = next(filter(None, (line.text.strip() for line in failure.error.lines)), None)
        first = text.partition(f" {second}")[0] if second else text
        text = text if failure.error.left_open or first.endswith((",", "(")) or " " not in first else first
    if text.count("]") > text.count("["):  # a logger's format put the whole record in brackets
        text = text.removesuffix("]")
    lead, _, node = text.partition("{{function_node ")  # TensorFlow's name for the operation would fill the title
    return shortened(lead + node.partition("}} ")[2], _LONGEST_TITLE) or _CUT_OFF


def describe(finding: Finding, failure: Failure, library: str | None, run: Run, serves: bool) -> str | None:
    """Where, when and on which ranks, in one sentence."""
    stack = failure.stack
    parts = []
    if stack and stack.frames:
        parts.append(_own_place(stack) if stack.frames[-1].user else f"in {library}" if library else "")
    step = last_step(run, run.processes.of(failure.seen).rank)
    if _at_import(failure):
        parts.append("while a module was being imported")
    elif sum(started.sign == "stage" for _, started in run.seen(Started)) > 1:
        pass  # a sweep tells of a trial's error after the last trial's steps
    elif step and not run.order.before(failure.seen, step[0]):
        parts.append(f"after {step[1].label}")
    elif (
        not (serves or run.count(Step) or run.count(Result))
        and stack
        and len(run.lines) > len(stack.lines) + _LINES_OF_A_WHOLE_LOG
    ):
        parts.append("before any training step was logged")
    size = run.processes.stated_size
    if finding.ranks and size:
        alone = " alone" if len(finding.ranks) == 1 else ""
        parts.append(
            f"on all {size} ranks" if len(finding.ranks) == size else f"on {ranks_phrase(finding.ranks)}{alone}"
        )
    said = ", ".join(filter(None, parts))
    return f"It was {'raised' if failure.exception else 'printed'} {said}." if said else None


def _own_place(stack: Stack) -> str:
    """Native code has no frames, and JAX hides its own. A library's type of error gives such a call away."""
    code = stack.frames[-1].code
    is_a_call = "." in (stack.exception or "") and code is not None and not code.startswith("raise ")
    return "in a call from the job's own code" if is_a_call else "in the job's own code"


def chained_to(first: Line) -> str:
    text = shortened(first.text.strip(), _LONGEST_TITLE)
    return f"Its chain begins with another error, at line {first.number:,}: “{text}”."


def _passes_arguments_on(failure: Failure) -> bool:
    """Then the function that refused them is not the library's."""
    code = failure.stack.frames[-1].code if failure.stack and failure.stack.frames else None
    return failure.exception == "TypeError" and "**kwargs)" in (code or "")


def _at_import(failure: Failure) -> bool:
    frames = failure.stack.frames if failure.stack else ()
    return any(one.function == "<module>" and _imports(one) for one in frames)


def _imports(frame: Frame) -> bool:
    return (frame.code or "").startswith(("import ", "from "))


def _called_at_import(failure: Failure) -> bool:
    """Whether a module of the user's, while it was imported, called the library."""
    modules = [one for one in (failure.stack.frames if failure.stack else ()) if one.function == "<module>"]
    return bool(modules) and modules[-1].user and not _imports(modules[-1])


def advise(finding: Finding, failure: Failure, library: str | None, run: Run) -> Iterator[Advice]:
    if not failure.text or (failure.stack and failure.stack.lacks_end and not failure.exception):
        yield Advice("check", "Fetch the rest of the traceback: its last line names the error.")
        return
    if printed := printed_fix(failure.text):
        yield printed
    frame = finding.frame
    place = f"`{frame.file.replace('`', chr(39))}:{frame.line}`" if frame and frame.user else None
    if library and _at_import(failure) and not _called_at_import(failure):
        yield Advice(
            "check", f"Importing {library} fails, so suspect the installation: `pip check` lists clashing versions."
        )
    elif library and place and not _passes_arguments_on(failure):
        yield Advice("check", f"Compare what {place} passes with what {library} expects there.")
    elif library and not place:
        yield Advice(
            "check",
            f"No frame is yours: check the options and files given to {library}, then search its issue tracker.",
        )
    elif place:
        yield Advice("check", f"Look at the names and values that {place} uses.")
    elif failure.text.startswith(NATIVE_THROWS):
        yield Advice("check", "Native code threw it. To see where, rerun with `PYTHONFAULTHANDLER=1`, or under `gdb`.")
    elif failure.exception and failure.stack is None and failure.uncaught:
        yield Advice("check", "The program caught it, and left its traceback out: rerun with its option to print one.")
    elif failure.exception and failure.stack is None:
        yield Advice("check", "Fetch the traceback that belongs to this error: it is in the job's standard error.")
    else:
        yield Advice("check", "Search your code and its libraries for this message, to find what printed it.")
    size = run.processes.stated_size
    if size and len(finding.ranks) == 1:
        yield Advice(
            "check",
            f"Only rank {finding.ranks[0]} raised it: look at its data, its GPU, and any branch on the rank.",
        )
