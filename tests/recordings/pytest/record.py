"""Records test runs under pytest. See ../README.md."""

from pathlib import Path

from support.recording import FINE, label, record_cases

FAULTS = {
    "wrong_value": label("An assertion fails.", bug=True, exception="AssertionError"),
    "raises": label("The code under test raises.", bug=True, exception="KeyError"),
    "memory": label("The test asks for more memory than there is.", "host-out-of-memory"),
    "fixture": label("A fixture's file is missing.", "missing-file"),
    "crash": label("The test crashes its process.", "segmentation-fault"),
    "logs_an_error": label("The test logs an error that it caught, and passes.", **FINE),
    "expected": label("The test fails as it is marked to.", **FINE),
}
STYLES = {"long": "-v", "short": "-q --tb=short", "native": "--tb=native", "all": "-rA", "live": "-s -o log_cli=true"}
CASES = {
    f"{style}-{fault}.log".replace("_", "-"): (f"python -m pytest {options} checks.py -k '{fault} or trains'", case)
    for style, options in STYLES.items()
    for fault, case in FAULTS.items()
}
CASES["uncollected.log"] = "python -m pytest uncollected.py", label("A module is not installed.", "missing-module")

if __name__ == "__main__":
    record_cases(Path(__file__).parent, CASES, "; exit", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
