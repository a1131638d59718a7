"""Records job scripts in which a command other than Python fails. See ../README.md."""

from pathlib import Path

from support.recording import HEALTHY, label, record_cases

HERE = Path(__file__).parent
FINE = {"outcomes": ["recovered", "no-failure-found"]}
MIRROR = "http://127.0.0.1:18472"
START = "python mirror.py 2> /dev/null & trap 'kill $!' EXIT; sleep 0.5; echo Staging the data; seq 99999 > rows"
PACKED = "tar czf shards.tgz rows; truncate -s 9000 shards.tgz"
UV = "export UV_OFFLINE=1; uv venv -q"
VIDEO = "ffmpeg -v quiet -f lavfi -i testsrc=d=1 clip.mp4"

COMMANDS = {
    "wget-404": (f"wget {MIRROR}/404/shards.tar", "download-failed"),
    "wget-403": (f"wget {MIRROR}/403/shards.tar", "download-failed"),
    "wget-refused": ("kill $!; trap - EXIT; sleep 0.2; wget " + MIRROR, "download-failed"),
    "wget-cut": (f"wget --tries 2 {MIRROR}/cut/shards.tar", "download-failed"),
    "curl-503": (f"curl -fO {MIRROR}/503/shards.tar", "download-failed"),
    "curl-cut": (f"curl -fO {MIRROR}/cut/shards.tar", "download-failed"),
    "git-clone": (f"git clone {MIRROR}/403/model.git", "download-failed"),
    "tar-missing": ("tar xf shards.tar", "missing-file"),
    "tar-cut": (f"{PACKED}; tar xzf shards.tgz", "corrupt-data-file"),
    "tar-page": ("cp rows shards.tgz; tar xzf shards.tgz", "corrupt-data-file"),
    "tar-full": ("tar cf /dev/full rows", "disk-full"),
    "unzip-missing": ("unzip shards.zip", "missing-file"),
    "unzip-page": ("cp rows shards.zip; unzip shards.zip", "corrupt-data-file"),
    "gzip-cut": (f"{PACKED}; gunzip shards.tgz", "corrupt-data-file"),
    "zstd-cut": ("zstd -q rows -o shards.zst; truncate -s 900 shards.zst; zstd -d shards.zst", "corrupt-data-file"),
    "checksum": ("sha256sum rows > sums; echo 1 >> rows; sha256sum -c sums", "corrupt-data-file"),
    "cp-missing": ("cp -r shards local", "missing-file"),
    "cp-full": ("cp rows /dev/full", "disk-full"),
    "mkdir-denied": ("mkdir /sys/scratch", "permission-denied"),
    "cd-missing": ("cd shards", "missing-file"),
    "rsync-missing": ("rsync -a shards/ local/", "missing-file"),
    "pip-version": ("python -m pip install --no-index torch==0.0.7", "package-install-failed"),
    "pip-file": ("python -m pip install --no-index -r requirements.txt", "missing-file"),
    "pip-build": ("python -m pip install --no-index ./kernel", "build-isolation-hides-package"),
    "uv-version": (f"{UV}; uv pip install torch==0.0.7", "package-install-failed"),
    "uv-conflict": (f"{UV}; uv pip install 'numpy<2' 'numpy>=2'", "package-install-failed"),
    "uv-build": (f"{UV}; uv pip install ./kernel", "build-isolation-hides-package"),
    "uv-index": (f"{UV}; UV_OFFLINE=0 uv pip install --default-index {MIRROR}/503/ torch", "download-failed"),
    "uv-python": (f"{UV}; uv run --python 3.6 train.py", "package-install-failed"),
    "uv-command": (f"{UV}; uv run torchrun train.py", "command-not-found"),
    "uv-lock": (
        f"{UV}; uv init -q --bare; uv lock -q; sed -i s/0.1.0/0.2.0/ pyproject.toml; uv sync --locked",
        "package-install-failed",
    ),
    "ffmpeg-missing": ("ffmpeg -hide_banner -nostdin -i clip.mp4 %d.jpg", "missing-file"),
    "ffmpeg-cut": (
        f"{VIDEO}; truncate -s 3000 clip.mp4; ffmpeg -hide_banner -nostdin -i clip.mp4 %d.jpg",
        "corrupt-data-file",
    ),
}
FAULTS = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "caught": label("It catches an error, and trains on.", **FINE),
    "raises": label("The third epoch raises.", bug=True),
}
CASES = {}
for name, (command, cause) in COMMANDS.items():
    CASES[f"{name}.log"] = f"set -e; {START}; {command}; python train.py", label("It ends the script.", cause)
    CASES[f"{name}-passed.log"] = f"{START}; {command}; python train.py", label("The job trains anyway.", **FINE)
for command, program in (("Rscript", "fit.R"), ("julia", "fit.jl")):
    for fault, case in FAULTS.items():
        CASES[f"{command.lower()}-{fault}.log"] = f"{command} {program} {fault}", case


if __name__ == "__main__":
    record_cases(HERE, CASES, "; exit")
