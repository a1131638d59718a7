"""Records builds of a PyTorch extension that fail. See ../README.md."""

from pathlib import Path

from support.recording import FINE, HEALTHY, label, record_cases

BUILD = "extension-build-failed"
FAULTS = {
    "none": label("Nothing is wrong.", **HEALTHY),
    "typo": label("The source uses a name that it never declared.", BUILD),
    "old-header": label("The source includes a header that PyTorch has removed.", BUILD),
    "old-macro": label("The source uses a macro that PyTorch has removed.", BUILD),
    "old-standard": label("The build asks for an older C++ than PyTorch's headers need.", BUILD),
    "cuda-header": label("CUDA's headers are not on the include path.", BUILD),
    "other-header": label("Another library's headers are not installed.", BUILD),
    "library": label("A library to link is not installed.", BUILD, accept=["build-step-failed"]),
    "unknown-flag": label("The compiler lacks an option.", BUILD),
    "killed": label("The compiler is killed.", BUILD),
}
WAYS = {
    "load": "python load.py $FAULT",
    "verbose": "python load.py $FAULT verbose",
    "setup": "python setup.py build_ext --inplace",
    "pip": "python -m pip wheel --no-index --no-deps --no-build-isolation .",
}
CASES = {
    f"{way}-{fault}.log": (f"export FAULT={fault}{' CXX=$PWD/killed-c++' * (fault == 'killed')}; {command}", case)
    for way, command in WAYS.items()
    for fault, case in FAULTS.items()
}
CASES["load-undefined.log"] = (
    "python load.py undefined",
    label("A declared function is defined nowhere.", "binary-mismatch", accept=[BUILD]),
)
for options in ("optional", "optional verbose"):
    CASES[f"{options.replace(' ', '-')}.log"] = (
        f"python load.py typo {options}",
        label("The job catches the failure, and trains without the extension.", **FINE),
    )

if __name__ == "__main__":
    record_cases(Path(__file__).parent, CASES, "; exit", PYTHONUNBUFFERED="1")
