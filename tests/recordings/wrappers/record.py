"""Records one error of the user's as each of many libraries passes it on. See ../README.md."""

import re
from pathlib import Path

from support.recording import at, label, record_cases

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
PLACE = at("called.py", "decay", PROGRAMS) + at("called.py", "decay", PROGRAMS, file="<dynamic-code>")
RAISES = label("The user's function raises.", bug=True, exception="KeyError", at=PLACE)
COMPILED = label("The user's function raises as it is traced.", "compiled-code-raises", at=PLACE)
CASES = {
    f"{library}.log".replace("_", "-"): (
        f"timeout 120 python called.py {library}; exit",
        COMPILED if library == "dynamo" else RAISES,
    )
    for library in re.findall(r"def on_(\w+)", (PROGRAMS / "called.py").read_text())
}


if __name__ == "__main__":
    offline = {"HF_HUB_OFFLINE": "1", "RAY_USAGE_STATS_ENABLED": "0", "LITDATA_DISABLE_VERSION_CHECK": "1"}
    record_cases(HERE, CASES, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", **offline)  # Ray then stays on loopback
