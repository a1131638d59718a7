import ast
import subprocess
import sys

from support.job_logs import ROOT, SAMPLES

SHARED = {"model", "text", "errors", "resources", "version"}
MAY_IMPORT = {
    **{name: set() for name in SHARED},
    "clean": set(),
    "read": {"clean"},
    "tracebacks": set(),
    "untangle": {"tracebacks"},
    "parse": {"tracebacks", "untangle", "signatures"},
    "job": set(),
    "capture": set(),
    "signatures": set(),
    "diagnose": {"parse", "job", "signatures"},
    "report": set(),
    "pool": set(),
    "api": {"read", "parse", "job", "signatures", "diagnose"},
    "authoring": {"api", "read", "signatures"},
    "catalogue": {"api", "clean", "read", "signatures"},
    "bot": {"api", "clean", "read", "report", "signatures"},
    "triage": {"api", "clean", "pool", "read", "report", "signatures"},
    "web": {"api", "catalogue", "clean", "pool", "read", "report", "signatures", "bot"},
    "cli": {
        "api",
        "clean",
        "capture",
        "read",
        "report",
        "signatures",
        "authoring",
        "catalogue",
        "bot",
        "triage",
        "web",
    },
}


def imported_stages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
        for name in names:
            parts = (f"{node.module}.{name}" if isinstance(node, ast.ImportFrom) else name).split(".")
            if parts[0] == "tracesift":
                yield parts[1] if parts[1:] and parts[1] in MAY_IMPORT else "api"


def test_stages_import_one_way():
    package = ROOT / "tracesift"
    wrong = [
        (str(path.relative_to(package)), other)
        for path in package.rglob("*.py")
        if not (stage := path.relative_to(package).parts[0].removesuffix(".py")).startswith("_")
        for other in imported_stages(path)
        if other not in {stage, *SHARED, *MAY_IMPORT[stage]}
    ]
    assert wrong == []


def test_a_small_analysis_imports_nothing_heavy():
    script = f"import sys, tracesift; tracesift.analyze({str(SAMPLES / 'cuda-oom.log')!r}); print(*sys.modules)"
    modules = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )
    assert modules & {"flask", "jinja2", "hyperscan", "httpx", "distributed", "puremagic", "backports.zstd"} == set()


def test_the_job_and_the_diagnosis_hold_no_regular_expression():
    users = [
        path.name
        for stage in ("job", "diagnose")
        for path in (ROOT / "tracesift" / stage).rglob("*.py")
        if any(word in path.read_text(encoding="utf-8") for word in ("import re\n", "import regex", "LazyPattern"))
    ]
    assert users == []
