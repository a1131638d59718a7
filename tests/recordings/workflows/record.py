"""Records workflows in which one of three tasks fails. Name the cases whose tool the Python has. See ../README.md."""

from pathlib import Path

from support.recording import HEALTHY, RECOVERED, at, label, options, record_command, write_cases

HERE = Path(__file__).parent
OFFLINE = {"DAGSTER_DISABLE_TELEMETRY": "1", "AIRFLOW__CORE__LOAD_EXAMPLES": "false", "USER": "user"}
RAISES = {"bug": True, "exception": "KeyError", "at": at("fit.py", "raise KeyError", HERE / "programs")}

FAULTS = {
    "none": label("All folds finish.", **HEALTHY),
    "raises": label("One fold raises, and the others finish.", **RAISES),
    "killed": label("One fold is killed, and the others finish.", "process-killed"),
    "exit": label("One fold exits without a word.", "child-process-failed"),
    "flaky": label("One fold raises, and its retry finishes.", **RECOVERED),
    "always": label("One fold raises, and so does its retry.", **RAISES),
}
TOOLS = {
    "make": ("make -j3", "raises killed exit"),
    "make-k": ("make -k -j3", "killed"),
    "xargs": ("echo 0 1 2 | xargs -n1 -P3 python fit.py", "killed"),
    "parallel": ("parallel --will-cite -j3 --line-buffer --halt soon,fail=1 python fit.py ::: 0 1 2", "raises exit"),
    "conda": ('conda run -p "$(conda info --base)" sh -c "python fit.py 1 2>&1"', "exit"),
    "snakemake": ("snakemake -c3 --keep-going --quiet rules", "none raises killed"),
    "luigi": ("python with_luigi.py", "none raises killed"),
    "metaflow": ("python with_metaflow.py --no-pylint run", "none raises exit flaky always"),
    "dagster": ("dagster job execute -f with_dagster.py", "none raises killed flaky"),
    "airflow": ("export AIRFLOW_HOME=$PWD; airflow db migrate &> /dev/null; airflow dags test folds", "raises killed"),
}
CASES = {f"{tool}-{one}.log": (command, one) for tool, (command, faults) in TOOLS.items() for one in faults.split()}


if __name__ == "__main__":
    given = options()
    write_cases(HERE, {name: FAULTS[fault] for name, (_, fault) in CASES.items()})
    for name in given.names or CASES:
        command, fault = CASES[name]
        record_command(HERE / name, command, given.python, FAULT=fault, **OFFLINE)
