"""Records job scripts in which a command other than Python fails. See ../README.md."""

from pathlib import Path

from support.recording import FINE, HEALTHY, label, record_cases

HERE = Path(__file__).parent
MIRROR = "http://127.0.0.1:18472"
START = "python mirror.py 2> /dev/null & trap 'kill $!' EXIT; sleep 0.5; echo Staging the data; seq 99999 > rows"
PACKED = "tar czf shards.tgz rows; truncate -s 9000 shards.tgz"
UV = "export UV_OFFLINE=1; uv venv -q"
CLOSE = "kill $!; trap - EXIT; sleep 0.2"
S3 = f"AWS_EC2_METADATA_DISABLED=true AWS_MAX_ATTEMPTS=1 AWS_ENDPOINT_URL={MIRROR}"
AWS = f"{S3} AWS_ACCESS_KEY_ID=birds AWS_SECRET_ACCESS_KEY=birds aws s3"
BOTO = AWS.replace("aws s3", "python fetch.py")
CMAKE = "echo 'cmake_minimum_required(VERSION 3.20)\nproject(fit {})' > CMakeLists.txt; cmake -B build"
VIDEO = "ffmpeg -v quiet -f lavfi -i testsrc=d=1 clip.mp4"

COMMANDS = {
    "wget-404": (f"wget {MIRROR}/404/shards.tar", "download-failed"),
    "wget-403": (f"wget {MIRROR}/403/shards.tar", "download-failed"),
    "wget-refused": (f"{CLOSE}; wget {MIRROR}", "download-failed"),
    "wget-cut": (f"wget --tries 2 {MIRROR}/cut/shards.tar", "download-failed"),
    "curl-503": (f"curl -fO {MIRROR}/503/shards.tar", "download-failed"),
    "curl-cut": (f"curl -fO {MIRROR}/cut/shards.tar", "download-failed"),
    "git-clone": (f"git clone {MIRROR}/403/model.git", "download-failed"),
    "aws-no-key": (f"{S3} aws s3 cp s3://403/shards.tar .", "cloud-credentials-missing"),
    "aws-no-key-list": (f"{S3} aws s3 ls s3://403", "cloud-credentials-missing"),
    "aws-expired": (f"{AWS} sync s3://400/shards shards", "cloud-credentials-missing"),
    "aws-403": (f"{AWS} cp s3://403/shards.tar .", "cloud-access-denied"),
    "aws-upload": (f"{AWS} cp rows s3://403/rows", "cloud-access-denied"),
    "aws-404": (f"{AWS} cp s3://404/shards.tar .", "cloud-object-missing"),
    "aws-bucket": (f"{AWS} ls s3://404", "cloud-object-missing"),
    "aws-503": (f"{AWS} sync s3://503/shards shards", "download-failed"),
    "aws-refused": (f"{CLOSE}; {AWS} cp s3://404/shards.tar .", "download-failed"),
    "aws-local": (f"{AWS} cp model.pt s3://403/", "missing-file"),
    "scp-refused": (f"{CLOSE}; scp -F none -P 18472 127.0.0.1:shards.tar .", "ssh-connection-failed"),
    "activate": ("source venv/bin/activate", "environment-not-activated"),
    "compiler-header": ("echo '#include <cuda_runtime.h>' > fit.cc; g++ -c fit.cc", "build-step-failed"),
    "compiler-name": ("echo 'int rate = decay;' > fit.cc; make fit.o", "build-step-failed"),
    "linker": ("echo 'int main() {}' > fit.cc; g++ fit.cc -lcudnn", "build-step-failed"),
    "cmake-package": (CMAKE.format("NONE)\nfind_package(Torch REQUIRED"), "build-step-failed"),
    "cmake-cuda": (CMAKE.format("CUDA"), "build-step-failed"),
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
    "package": label("A package is not installed.", "r-or-julia-package-missing"),
    "file": label("A file is missing.", "missing-file"),
    "memory": label("An array is larger than the machine.", "host-out-of-memory"),
    "shape": label("Two matrices do not fit.", "shape-mismatch"),
}
CASES = {}
for name, (command, cause) in COMMANDS.items():
    CASES[f"{name}.log"] = f"set -e; {START}; {command}; python train.py", label("It ends the script.", cause)
    CASES[f"{name}-passed.log"] = f"{START}; {command}; python train.py", label("The job trains anyway.", **FINE)
for status, cause in {400: "cloud-credentials-missing", 404: "cloud-object-missing", 503: "download-failed"}.items():
    CASES[f"boto-{status}.log"] = f"{START}; {BOTO} {status}", label("The store refuses.", cause)
CASES["activate-then-import.log"] = (
    "source venv/bin/activate; python -c 'import torch'",
    label("The system's Python lacks the package.", "environment-not-activated"),
)
CASES["copy-after-training.log"] = (
    "python train.py; cp plots/*.png .",
    label("The training ends well, and has drawn nothing.", "missing-file"),
)
for command, program in (("Rscript", "fit.R"), ("julia", "fit.jl")):
    for fault, case in FAULTS.items():
        CASES[f"{command.lower()}-{fault}.log"] = f"{command} {program} {fault}", case


if __name__ == "__main__":
    record_cases(HERE, CASES, "; exit")
