"""What the scripts that write tests/recordings share."""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PROGRAMS = Path(__file__).parents[1] / "recordings" / "programs"
PICKLE = b"\x80"  # how one starts
HEALTHY = {"outcomes": ["no-failure-found"]}
RECOVERED = {"outcomes": ["recovered"]}
FINE = {"outcomes": ["recovered", "no-failure-found"]}
HUNG = {"outcomes": ["hung"]}


def options():
    parser = argparse.ArgumentParser()
    parser.add_argument("--python", type=Path, required=True, help="of an environment with what README.md lists")
    parser.add_argument("names", nargs="*", help="the cases to record; default: all")
    return parser.parse_args()


def label(why, cause=None, **fields):
    """A line of cases.jsonl, but for its file."""
    defaults = {"accept": [], "bug": False, "exception": None, "rank": None, "source": "recorded"}
    return {"cause": cause, **defaults, "why": why, **fields}


def at(program, code, programs=PROGRAMS, file=None):
    lines = (programs / program).read_text().splitlines()
    return [f"{file or program}:{number}" for number, line in enumerate(lines, 1) if code in line]


def fault_cases(**programs):
    """A case for each fault of each program, which takes the fault's name as its argument."""
    return {
        f"{program}-{fault}.log".replace("_", "-"): (f"python {program}.py {fault}; exit", case)
        for program, faults in programs.items()
        for fault, case in faults.items()
    }


def with_programs(folder):
    return shutil.copytree(PROGRAMS, folder)


def keep(output, target, folder, python):
    """Copies a log, or a folder of them, without the names of this machine. `folder` is where the job ran."""
    asked = subprocess.check_output([python, "-c", "import sys; print(sys.prefix, sys.base_prefix)"], text=True)
    environment, base = asked.split()
    paths = {str(folder): "/home/user/project", environment: "/opt/env"}
    paths |= {f"{base}/{part}": f"/usr/{part}" for part in ("lib", "bin/", "include/")}
    shutil.rmtree(target, ignore_errors=True)
    for path in filter(Path.is_file, [output, *output.rglob("*")]):
        copy = target / path.relative_to(output)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(neutral(path.read_bytes(), paths))


def replace_paths(data, pairs):
    """A pickle states the length of each string, so there it must not change."""
    for old, new in pairs:
        fitted = new.ljust(len(old), "_")[: len(old)] if data.startswith(PICKLE) else new
        data = data.replace(old.encode(), fitted.encode())
    return data


def neutral(data, paths):
    data = replace_paths(data, paths.items())
    if data.startswith(PICKLE):
        return data
    text = re.sub(r"/tmp/tmp\w+/spool", "/var/spool/slurmd", data.decode())
    text = re.sub(r"(?<=https://)[\w.]+(?=/project/)", "index.example", text)  # a package registry's host
    return re.sub(rf"\b{re.escape(socket.gethostname())}\b", "node01", text).encode()


def write_cases(folder, labels):
    lines = (json.dumps({"file": file, **fields}) + "\n" for file, fields in labels.items())
    (folder / "cases.jsonl").write_text("".join(lines))


def run_in(folder, command, env):
    """Runs a shell command as a job would, with both of its streams appended to the file `out`."""
    with open(folder / "out", "ab") as out:
        subprocess.run(
            ["bash", "-c", command], cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out, timeout=600
        )


def record_command(target, command, python, **env):
    """Runs it in a copy of the `programs` folder beside the target."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(target.with_name("programs"), Path(scratch, "project"))
        run_in(folder, command, {"PATH": f"{python.parent}:{os.defpath}", "HOME": str(folder), **env})
        keep(folder / "out", target, folder, python)


def hub_settings():
    """For programs that load a model from the recorder's own cache."""
    return {name: value for name, value in os.environ.items() if name.startswith("HF_")}


def record_cases(folder, cases, ending="", **env):
    """A recorder's command line. `cases` has a command and a label for each file; `ending` follows each command."""
    given = options()
    write_cases(folder, {name: case for name, (_, case) in cases.items()})
    for name in given.names or cases:
        record_command(folder / name, cases[name][0] + ending, given.python, **env)
