"""The `build` analysis: a build tool says only that it failed, and the compiler's first error says why."""

from collections.abc import Iterable

from tracesift.diagnose.failures import Failure
from tracesift.job.fate import Fates

NAME = "build"
CASE = "compiler-said"  # of the build's own advice, once the reason is known
_COMPILER_ERROR = "compiler-error"  # a class of signatures


def compiler_errors(cause: Failure | None, failures: Iterable[Failure], fates: Fates) -> list[Failure]:
    """Those of the build that `cause` reports, in print order."""
    if cause is None or cause.analysis != NAME:
        return []
    printed = (one for one in failures if one.is_in(_COMPILER_ERROR) and one.line.source == cause.line.source)
    own = (one for one in printed if fates.no_work_between(one.seen, cause.seen))
    return sorted(own, key=lambda one: one.line.position)
