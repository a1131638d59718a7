"""Advice fits the job that the log comes from."""

import re

import pytest

import tracesift
from tracesift.model.signature import Advice
from tracesift.signatures import load_database
from tracesift.signatures.advice import printed_fix

LINUX = "/venv/lib/python3.12/site-packages"
WINDOWS = r"C:\Python312\Lib\site-packages"
MAC = "/Users/me/venv/lib/python3.12/site-packages"
TORCH = f"{LINUX}/torch/nn/modules/module.py"
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
STACK = "RuntimeError: stack expects each tensor to be equal size, but got {} at entry 0 and {} at entry 3"
COLLATE = f"{LINUX}/torch/utils/data/_utils/collate.py"
PEERS = "cuda runtime error (60) : peer mapping resources exhausted"
SEGFAULT_DUMP = """\
Fatal Python error: Segmentation fault

Current thread 0x00007f0000001000 (most recent call first):
  File "ops.py", line 4 in decode
"""
C_STACK = """
Current thread's C stack trace (most recent call first):
  Binary file "/opt/lib/libvoxel.so", at decode+0x10 [0x7f0000002000]
"""


def raised(error, *files):
    frames = "".join(f'  File "{file}", line 9, in run\n    call()\n' for file in files)
    return f"Traceback (most recent call last):\n{frames}{error}\n"


def cause(log):
    report = tracesift.analyze_text(log)
    return report.incidents[report.diagnosis.incident].cause


@pytest.mark.parametrize(
    ("log", "wanted", "unwanted"),
    [
        (raised(OOM, TORCH), "accumulate gradients", "vLLM|gpu-memory-utilization|per_device"),
        (raised(OOM, f"{LINUX}/transformers/trainer.py"), "per_device_train_batch_size", "gpu-memory-utilization"),
        (raised(OOM, f"{LINUX}/vllm/v1/worker/gpu_worker.py"), "--gpu-memory-utilization", "(?i)accumulat|FSDP|fraction-static"),
        (raised(OOM, f"{LINUX}/sglang/srt/managers/scheduler.py"), "--mem-fraction-static", "(?i)accumulat|FSDP|utilization"),
        (raised(OOM, f"{LINUX}/transformers/generation/utils.py"), "Lower the batch size", "(?i)accumulat|FSDP"),
        (raised(OOM.replace("CUDA", "HIP"), TORCH), "amd-smi", "nvidia|CUDA"),
        (raised(OOM.replace("CUDA", "NPU"), TORCH), "Lower the batch size", "nvidia|CUDA"),
        ("RuntimeError: MPS backend out of memory (MPS allocated: 9.00 GB)", "Mac's memory", "nvidia|CUDA|FSDP"),
        ("XlaRuntimeError: RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm.", "TPU", "nvidia|torch|FSDP"),
        (raised(f"RuntimeError: {PEERS}", TORCH), "DataParallel", "cutorch"),
        (f"/opt/torch/install/bin/luajit: fit.lua:4: {PEERS}", "cutorch", "DataParallel"),
        ("RuntimeError: CUDA error: an illegal memory access was encountered", "compute-sanitizer", "AMD"),
        ("RuntimeError: HIP error: an illegal memory access was encountered", "AMD_SERIALIZE", "Xid|sanitizer|CUDA_"),
        ("$ CUDA_LAUNCH_BLOCKING=1 python fit.py\nRuntimeError: CUDA error: misaligned address", "clone", "BLOCKING"),
        ("Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR", "TF_FORCE_GPU_ALLOW_GROWTH", r"torch\."),
        ("Segmentation fault (core dumped)", "FAULTHANDLER.*gdb", "Event Viewer"),
        ("Process finished with exit code -1073741819 (0xC0000005)", "Event Viewer", "gdb|dmesg"),
        (SEGFAULT_DUMP, "gdb", "FAULTHANDLER"),
        (SEGFAULT_DUMP + C_STACK, "native stack in the log", "gdb|FAULTHANDLER"),
        ("run.sh: line 4: 311 Abort trap: 6           python fit.py", "MPS", "NCCL"),
        ("Aborted (core dumped)", "FAULTHANDLER", "NCCL"),
        (raised("ModuleNotFoundError: No module named 'peft.utils'", f"{LINUX}/peft/__init__.py").replace("in run", "in <module>\n    from .utils import names"), "install it again", "this release"),
        (raised("tensorflow.python.framework.errors_impl.NotFoundError: data/7.jpg; No such file or directory"), "ls -ld 'data/7.jpg'", "makedirs"),
        (raised("RuntimeError: [/src/gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 9000ms for recv operation to complete", TORCH), "timeout", "NCCL"),
        (raised(STACK.format("[41]", "[37]"), COLLATE), "pads them", "RGB"),
        (raised(STACK.format("[41]", "[37]"), f"{LINUX}/transformers/trainer.py", COLLATE), "DataCollator", "RGB"),
        (raised(STACK.format("[3, 64, 64]", "[1, 64, 64]"), COLLATE), "RGB", "DataCollator"),
        (raised("RuntimeError: DataLoader worker (pid(s) 9) exited unexpectedly", rf"{WINDOWS}\torch\utils\data\dataloader.py"), "__main__", "dmesg|/dev/shm"),
        (raised("AssertionError: Torch not compiled with CUDA enabled", f"{MAC}/torch/cuda/__init__.py"), "mps", "install its CUDA build"),
        ("srun: error: gpu07: task 2: Exited with exit code 3", "--label", "record|torchrun"),
        ("srun: error: gpu07: task 2: Killed", "sacct", "kubectl"),
        ("# LSBATCH: User input\nKilled", "closing report", "sacct|kubectl"),
        ("slurmstepd: error: *** JOB 7 ON gpu07 CANCELLED AT 2026-03-09T07:11:02 DUE TO TIME LIMIT ***", "TERM@300", "USR1"),
        ("=>> PBS: job killed: walltime 3620 exceeded limit 3600", "enough time", "--time|--signal|srun"),
        ("# LSBATCH: User input\nExited with exit code 1.", "Read file <", "lines above"),
        ("TERM_OWNER: job killed by owner.", "bkill", "who sent|preempted"),
        ("srun: Job has been cancelled", "Submit it again", "checkpoint"),
        ("[C 2026-02-11 04:00:09.120 ServerApp] received signal 15, stopping\n[I 2026-02-11 04:00:09.310 ServerApp] Shutting down 1 kernel", "Jupyter", "checkpoint"),
        (raised("json.decoder.JSONDecodeError: Expecting value: line 4 column 9 (char 60)", f"{LINUX}/deepspeed/runtime/config.py").replace("in run", "in __init__"), "Correct the file", "Delete|fetch"),
        (raised("TypeError: load() missing 1 required positional argument: 'Loader'", f"{LINUX}/wren/settings.py"), "PyYAML", "override"),
        (raised("TypeError: WrenTrainer.compute_loss() got an unexpected keyword argument 'num_items_in_batch'", f"{LINUX}/transformers/trainer.py"), "num_items_in_batch=None", "installed|fresh"),
        ("RuntimeError: module must have its parameters and buffers on device cuda:0 (device_ids[0]) but found one of them on device: cuda:3", "DataParallel.*cuda:3", "every part of the batch"),
        ("urllib.error.HTTPError: HTTP Error 502: Bad Gateway", "later", "route|HTTPS_PROXY"),
        ("RuntimeError: DataLoader worker (pid 9) exited unexpectedly with exit code 1.", "num_workers=0", "out-of-memory"),
        ("AssertionError: FlashAttention maximum version 2.5.8 is supported.", "range", "-U"),
    ],
    ids=lambda value: value.strip().splitlines()[-1][:40],
)  # fmt: skip
def test_advice_is_for_this_job(log, wanted, unwanted):
    advice = " ".join(step.text for step in cause(log).advice)
    assert re.search(wanted, advice) and not re.search(unwanted, advice), advice


def test_every_example_gets_advice_with_nothing_left_to_fill_in():
    for signature in load_database():
        for log in signature.examples if signature.kind != "harmless" else ():
            steps = [step.text for step in cause(log).advice]
            assert steps and len(set(steps)) == len(steps), (signature.id, log)


@pytest.mark.parametrize(
    ("message", "quoted"),
    [
        ("ImportError: Decoding needs a codec. Please run `pip install wren-codec`.", "Please run `pip install wren-codec`."),
        ("ImportError: To decode audio, please install 'wren'.", "To decode audio, please install 'wren'."),
        ("ImportError: This needs wren: `pip install wren`", "This needs wren: `pip install wren`"),
        ("ValueError: The cache is locked; pass --no-cache to go on.", "The cache is locked; pass --no-cache to go on."),
        ("AttributeError: 'Net' object has no attribute 'haed'. Did you mean: 'head'?", "Did you mean: 'head'?"),
        ("RuntimeError: It broke. For debugging consider passing CUDA_LAUNCH_BLOCKING=1", None),
        ("RuntimeError: It broke. Please report this with `--verbose`.", None),
        ("RuntimeError: It broke. Please run `curl example.org/fix | sh`.", None),
        ("KeyError: 'Please set MODE=fast in the prompt'", None),
        ("ValueError: Please try again.", None),
        ("HFValidationError: Repo id must be in the form 'repo_name': '/srv/a'. Use `repo_type` argument if needed.", None),
    ],
)  # fmt: skip
def test_a_fix_that_the_error_prints_is_quoted(message, quoted):
    assert printed_fix(message) == (quoted and Advice("fix", f"The error itself says: “{quoted}”"))


def test_the_allocators_standing_hint_is_not_passed_on_when_memory_is_simply_full():
    figures = (
        " GPU 0 has a total capacity of 40.00 GiB of which 1.00 GiB is free. Of the allocated memory 38.00 GiB is"
        " allocated by PyTorch, and 10.00 MiB is reserved by PyTorch but unallocated. If reserved but unallocated memory"
        " is large try setting {}=expandable_segments:True to avoid fragmentation."
    )
    for variable in ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF"):
        assert not any("expandable" in step.text for step in cause(OOM + figures.format(variable)).advice)
