"""Times each built-in pattern on lines made to slow it down. On lines this short, they run without a timeout.

python benchmarks/patterns.py
"""

import re
import sys
import time
from collections.abc import Iterator

from measure import Row, print_rows

from tracesift.signatures import Database, load_database
from tracesift.signatures.searcher import LONGEST_UNTIMED, TIMEOUT_SECONDS, PatternSearcher

KEYS = ("pattern", "unless", "frame", "unless_frame", "innermost", "caller", "nearby", "unless_nearby")
FILLERS = ("a", "1", " ", "a ", "a.", "a/", "= ", "a=1 ", "-", "'", "a:1: ", "[", "A_")


def patterns(database: Database) -> set[str]:
    found = [getattr(rule, key) for signature in database for rule in signature.messages for key in KEYS]
    found += [pattern for marker in database.markers for pattern in (marker.pattern, marker.unless)]
    found += [one for shape in database.shapes for one in (*shape.through, shape.innermost, shape.unless, shape.thread)]
    found += [f"^(?:{one})$" for signature in database for step in signature.advice for one in step.when.values()]
    return {*filter(None, found), *database.libraries}


def slow_lines(pattern: str) -> Iterator[str]:
    """Each repeats a filler or some of the pattern's own words, so that a match starts often and never ends."""
    spelt = re.sub(r"\(\?P<\w+>|\\[a-zA-Z]", "(", pattern.replace("\\ ", " "))
    words = list(dict.fromkeys(re.findall(r"[A-Za-z_' :/\"]{2,}", spelt)))[:14]
    for unit in filter(None, (*FILLERS, *words, "".join(words), " ".join(words[:2]), " ".join(words[:3]))):
        for opening in ("", *words[:2]):
            yield (opening + unit * LONGEST_UNTIMED)[: LONGEST_UNTIMED - 1] + "\x01"


def main() -> int:
    searcher = PatternSearcher(only_built_in=True)

    def seconds(pattern: str, line: str) -> float:
        start = time.process_time()
        searcher.finds(pattern, line)
        return time.process_time() - start

    worst = {one: max(seconds(one, line) for line in slow_lines(one)) for one in patterns(load_database())}
    for pattern in (one for one in worst if worst[one] >= TIMEOUT_SECONDS):
        print(f"too slow: {pattern}")
    slowest, target = max(worst.values()), f"{TIMEOUT_SECONDS * 1e3:.0f} ms"
    return print_rows(
        [Row(f"slowest of {len(worst):,} patterns", f"{slowest * 1e3:.0f} ms", target, slowest < TIMEOUT_SECONDS)]
    )


if __name__ == "__main__":
    sys.exit(main())
