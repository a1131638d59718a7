"""Records failures on one NVIDIA GPU with 80 GB. See ../README.md."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.recording import HEALTHY, RECOVERED, label, options, record_command, write_cases

HERE = Path(__file__).parent
MEMORY, DEVICES, ADDRESS = "cuda-out-of-memory", "tensor-device-mismatch", "cuda-illegal-memory-access"
LABEL, INDEX, PROBABILITY = (f"cuda-assert-{what}-range" for what in ("label", "index", "probability"))
CAPTURE, TIMEOUT = "cuda-graph-capture-failed", "collective-timeout"
GRID = "cuda-error"  # CUDA 13 calls too large a launch an "invalid argument"
CASES = {}  # name: command, label
ALONE = set()  # these fill the GPU


def case(name, command, why, cause=None, alone=False, **fields):
    name = name.replace("_", "-") + ".log"
    CASES[name] = command, label(why, cause, **fields)
    if alone:
        ALONE.add(name)


def of(program):
    def add(fault, why, cause=None, name=None, env="", **fields):
        case(name or fault, f"{env} {program.format(fault)}", why, cause, **fields)

    return add


train = of("python train.py {}")
train("healthy", "Nothing is wrong.", **HEALTHY)
train("healthy", "No GPU is visible.", "cuda-no-device", "no-gpu", "CUDA_VISIBLE_DEVICES=")
train("healthy", "The address space is limited.", "cuda-address-space", "ulimit", "ulimit -v 12000000;")
train(
    "healthy",
    "The allocator's setting is mistyped.",
    "allocator-setting-invalid",
    "allocator",
    "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:true",
)
train("batch_too_large", "One batch needs 512 GiB.", MEMORY)
train(
    "batch_too_large",
    "So, with the driver's allocator.",
    MEMORY,
    "batch-async",
    "PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync",
)
train(
    "batch_too_large",
    "So, with C++ stacks.",
    MEMORY,
    "batch-cpp-stack",
    "TORCH_SHOW_CPP_STACKTRACES=1 TORCH_DISABLE_ADDR2LINE=1 PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
)
train("halves_batch", "It logs two failed batch sizes, and finishes.", **RECOVERED)
train("keeps_graphs", "A sum keeps every step's graph.", MEMORY, alone=True)
for library in ("cudnn", "cusolver", "cufft", "a_second_job"):
    train(f"no_room_for_{library}", "The GPU is full before it starts.", MEMORY, alone=True)
train("label", "Labels go up to 11, for 10 classes.", LABEL)
train("label", "So, with blocking launches.", LABEL, "label-blocking", "CUDA_LAUNCH_BLOCKING=1")
train("label_skipped", "So; it skips batches until an unguarded step.", LABEL)
train("label_then_checkpoint", "So; saving in `finally` fails too.", LABEL)
train("label_printed", "So; it prints the error and exits.", LABEL)
train("pixel_label", "A mask holds 255.", LABEL)
train("token", "A token lies outside the embedding.", INDEX)
train("token", "So, with blocking launches.", INDEX, "token-blocking", "CUDA_LAUNCH_BLOCKING=1")
train("token_before_lstm", "So, before a cuDNN call.", INDEX)
train("gather", "It gathers at -100.", INDEX)
train("index", "An index is one too large.", INDEX)
train("one_hot", "A class is one too large.", INDEX, accept=[LABEL])
train("masked_scatter", "The mask has more places than the source has values.", "cuda-device-assert")
train("repeats", "The stated output size is wrong.", "cuda-device-assert")
train("logits_for_bce", "BCE gets 1.5.", PROBABILITY)
train("target_for_bce", "BCE's target is 255.", PROBABILITY)
train("samples_nan", "It samples from NaN.", PROBABILITY)
train("samples_zeros", "It samples from zeros.", PROBABILITY)
train("bernoulli", "A probability is 1.5.", PROBABILITY)
train("input_on_cpu", "The input was not moved.", DEVICES)
train("image_on_cpu", "A convolution's input was not moved.", DEVICES)
train("indices_on_gpu", "GPU indices into a CPU tensor.", DEVICES)
train("hidden_on_cpu", "A GRU's state was not moved.", DEVICES)
train("generator_on_cpu", "A CPU generator draws on the GPU.", DEVICES)
train("default_device", "A loader shuffles with the GPU as default device.", DEVICES)
train("random_state_on_gpu", "map_location moved the random state.", "optimizer-state-on-wrong-device")
train(
    "optimizer_on_cpu",
    "The optimizer was loaded before the model moved.",
    "optimizer-state-on-wrong-device",
    accept=[DEVICES],
)
train("lengths_on_gpu", "The lengths to pack are on the GPU.", DEVICES)
train("half_image", "Half inputs meet float weights.", "dtype-mismatch")
train("integer_product", "It multiplies integer matrices.", "dtype-mismatch")
train("float_labels", "The labels are floats.", "dtype-mismatch")
train("to_numpy", "It converts without .cpu().", "gpu-tensor-to-numpy")
train("eighth_gpu", "It asks for GPU 7.", "cuda-invalid-device-ordinal")
train("forks", "A forked worker calls .cuda().", "cuda-init-after-fork")
train("forks_with_tensors", "A forked worker reads GPU tensors.", "cuda-init-after-fork")
train("pins", "The loader pins GPU tensors.", "gpu-tensor-pinned")
train("reads_in_capture", "It calls .item() in a graph's capture.", CAPTURE)
train("copies_in_capture", "It copies from the host in a capture.", CAPTURE)
train("optimizer_in_capture", "Adam is not capturable.", CAPTURE)
train("flash_in_float32", "Only FlashAttention is allowed, in float32.", "attention-kernel-unavailable")
train("attention_grid", "Attention gets a batch of 70,000.", GRID)
train("attention_twice", "It differentiates attention twice.", "derivative-not-implemented")
train("lstm_twice", "It differentiates an LSTM twice.", "derivative-not-implemented")
train("lstm_in_eval", "An LSTM's backward runs in eval mode.", "rnn-backward-in-eval-mode")
train("lstm_too_long", "A sequence has 70,000 steps.", "cudnn-failure")
train("deterministic", "Pooling has no deterministic backward.", "nondeterministic-operation")
train("half_gradients", "The scaler gets half gradients.", "fp16-gradients-unscale")
train("bce_autocast", "BCE runs under autocast.", "bce-under-autocast")
train("half_mask", "A mask of -1e9 does not fit float16.", "dtype-mismatch")
train("half_fft", "A half FFT's size is no power of two.", "cusolver-cufft-failure", accept=["dtype-mismatch"])
train("fp8_width", "An FP8 matrix is 24 wide.", "fp8-shape-unaligned")
train("eigenvalues_of_nan", "The matrix is NaN.", "cusolver-cufft-failure", accept=["matrix-not-invertible"])
train("anomaly", "A gradient is NaN in anomaly mode.", "non-finite-loss", accept=["nan-in-model-output"])
train("compiled_index", "Compiled code indexes out of bounds.", INDEX)
train("compiled_too_large", "Compiled code needs 256 GiB.", MEMORY)
train("compiled_reused", "It keeps a CUDA graph's outputs.", "cuda-graph-output-overwritten")
train("compiled_healthy", "Autotuning rejects some kernels.", **HEALTHY)

fused = of("python fused.py {}")
fused("stride", "A Triton kernel writes far outside.", ADDRESS, "triton-stride")
fused("block", "A block's size is no power of two.", "triton-kernel-compile-error", "triton-block")
fused("host_pointer", "A kernel gets a CPU tensor.", DEVICES, "triton-host-pointer")
fused("grid", "The grid's second size is 70,000.", GRID, "triton-grid")
fused("shared_memory", "A kernel has too many stages.", "cuda-kernel-resources", "triton-shared-memory")
fused("healthy", "Triton's C compiler fails.", "extension-build-failed", "triton-compiler", "CC=false")
fused("extension", "An extension's kernel has a typo.", "extension-build-failed")
fused(
    "extension",
    "nvcc does not know the architecture.",
    "cuda-toolkit-mismatch",
    "extension-arch",
    "TORCH_CUDA_ARCH_LIST=6.1",
)

solver = of("nvcc -lineinfo $ARCH -o solver solver.cu && $TOOL ./solver {}; exit")
for fault, why, cause in (
    ("malloc", "It allocates 1 TiB.", MEMORY),
    ("thrust_memory", "Thrust allocates 1 TiB.", MEMORY),
    ("thrust_stride", "A kernel writes far outside, before Thrust allocates.", ADDRESS),
    ("stride", "A kernel writes far outside.", ADDRESS),
    ("misaligned", "A float stands at an odd address.", "cuda-misaligned-address"),
    ("block", "A block has 2,048 threads.", GRID),
    ("asserts", "A kernel's own assertion fails.", "cuda-device-assert"),
    ("traps", "A kernel traps.", "cuda-launch-failure"),
    ("host_reads", "The host reads GPU memory.", "segmentation-fault"),
):
    solver(fault, why, cause, f"solver-{fault}")
solver(
    "none",
    "It was built for another GPU.",
    "cuda-arch-mismatch",
    "solver-arch",
    "ARCH='-gencode arch=compute_80,code=sm_80';",
)
solver("overrun", "The sanitizer finds an overrun.", ADDRESS, "sanitizer-overrun", "TOOL=compute-sanitizer;")
solver("none", "The sanitizer finds nothing.", None, "sanitizer-healthy", "TOOL=compute-sanitizer;", **HEALTHY)
solver(
    "stride", "cuda-gdb stops at a wild write.", ADDRESS, "cuda-gdb", "TOOL='cuda-gdb -batch -ex run -ex bt --args';"
)

sanitized = of("PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --print-limit 2 python {}")
sanitized("fused.py stride", "The sanitizer finds a Triton kernel's wild write.", ADDRESS, "sanitizer-triton")
sanitized("arrays.py cupy_stride", "So, of a CuPy kernel.", ADDRESS, "sanitizer-cupy")
sanitized("train.py label", "Labels are too large, under the sanitizer.", LABEL, "sanitizer-label")
sanitized("fused.py healthy", "The sanitizer finds nothing.", None, "sanitizer-triton-healthy", **HEALTHY)
solver(
    "misaligned",
    "The sanitizer finds an odd address.",
    "cuda-misaligned-address",
    "sanitizer-misaligned",
    "TOOL=compute-sanitizer;",
)

arrays = of("XLA_PYTHON_CLIENT_MEM_FRACTION=0.05 python arrays.py {}")
arrays("jax_healthy", "Nothing is wrong.", **HEALTHY)
arrays(
    "jax_healthy",
    "No GPU is visible, so it finishes on the CPU.",
    None,
    "jax-on-cpu",
    "CUDA_VISIBLE_DEVICES=",
    outcomes=["recovered", "no-failure-found"],
)
arrays("jax_asks_for_gpu", "No GPU is visible.", "cuda-no-device", env="CUDA_VISIBLE_DEVICES=")
arrays("jax_too_large", "One array needs 256 GiB.", MEMORY)
case(
    "jax_beside_torch",
    "python arrays.py jax_beside_torch",
    "JAX settles for a smaller pool.",
    alone=True,
    outcomes=["recovered", "no-failure-found"],
)
arrays("cupy_too_large", "One array needs 2 TiB.", MEMORY)
arrays("cupy_stride", "A kernel writes far outside.", ADDRESS)
arrays("cupy_typo", "A kernel has a typo.", "extension-build-failed")
arrays("cupy_to_numpy", "NumPy gets a GPU array.", "gpu-tensor-to-numpy")
arrays("cupy_mixed", "It adds a NumPy array to a GPU array.", DEVICES)
arrays("numba_stride", "Numba uses a name that NumPy 2.5 lacks.", "version-clash", "numba-numpy")
arrays("numba_too_large", "One array needs 2 TiB.", MEMORY)

tune = of("python tune.py {}")
tune("trainer_healthy", "Mixed precision, and nothing is wrong.", **HEALTHY)
tune("trainer_new_token", "A token lies outside the embedding.", INDEX)
tune("trainer_batch", "The logits need 195 GiB.", MEMORY)
tune("lightning_healthy", "mpi4py is installed, and its MPI cannot start.", "mpi-start-failed", "lightning-mpi")
tune("trainer_long_text", "A text is longer than the model's positions.", INDEX)
tune(
    "trainer_finds_batch", "It shrinks the batch until it fits.", alone=True, outcomes=["recovered", "no-failure-found"]
)
tune("generates_nan", "Half weights overflow, and it samples.", PROBABILITY)
tune("lightning_four_gpus", "It asks for four GPUs.", "engine-needs-more-gpus", accept=["cuda-invalid-device-ordinal"])

TORCHRUN = "torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 3 ranks.py"
torchrun = of(TORCHRUN + " {}")
# As under srun, no launcher stops the other ranks when one dies.
apart = of(
    "export WORLD_SIZE=3 MASTER_ADDR=127.0.0.1 MASTER_PORT=$((20000 + $$ % 10000)); "
    "for rank in 0 1 2; do RANK=$rank python ranks.py {} & done; wait"
)
STUCK = {"accept": ["rank-stuck"], "rank": 1}
torchrun("healthy", "Nothing is wrong.", None, "nccl-healthy", **HEALTHY)
torchrun("healthy", "So, with NCCL's own log.", None, "nccl-healthy-debug", "NCCL_DEBUG=INFO", **HEALTHY)
torchrun("shares_gpu", "All ranks use GPU 0.", "nccl-duplicate-gpu", "nccl-shares-gpu")
torchrun("own_gpu", "Three ranks, one GPU.", "cuda-invalid-device-ordinal", "nccl-own-gpu")
torchrun("healthy", "The named interface is missing.", "nccl-network-error", "nccl-interface", "NCCL_SOCKET_IFNAME=ib7")
torchrun(
    "healthy", "The named transport is missing.", "nccl-network-error", "nccl-transport", "NCCL_NET=IB NCCL_DEBUG=WARN"
)
torchrun("batch_too_large", "Rank 1's batch needs 512 GiB.", MEMORY, "nccl-batch", rank=1)
torchrun(
    "batch_too_large", "So, and it leaves the group in `finally`.", MEMORY, "nccl-batch-finally", "FINALLY=1", rank=1
)
torchrun("lingers", "So, and a thread keeps it alive.", MEMORY, "nccl-lingers", rank=1)
torchrun(
    "skips_batch",
    "Rank 1 alone skips a batch that is too large.",
    MEMORY,
    "nccl-skips-batch",
    accept=["collective-mismatch", TIMEOUT],
)
torchrun("label", "Rank 1's labels are too large.", LABEL, "nccl-label", rank=1)
torchrun("label", "So, under FSDP.", LABEL, "fsdp-label", "SHARD=1", rank=1)
torchrun("stride", "A kernel of rank 1 writes far outside.", ADDRESS, "nccl-stride", rank=1)
torchrun(
    "diverges",
    "NCCL's check for NaN traps, and names none.",
    "cuda-launch-failure",
    "nccl-nan-check",
    "TORCH_NCCL_NAN_CHECK=1",
    rank=1,
)
torchrun("blocks", "Rank 1 blocks.", TIMEOUT, "nccl-blocks", **STUCK)
torchrun("blocks", "So, under FSDP.", TIMEOUT, "fsdp-blocks", "SHARD=1", **STUCK)
torchrun(
    "blocks",
    "So; with blocking waits nothing times out, and it goes on.",
    None,
    "nccl-blocking-wait",
    "TORCH_NCCL_BLOCKING_WAIT=1",
    **HEALTHY,
)
torchrun("blocks", "So, with the desync report.", TIMEOUT, "nccl-desync", "TORCH_NCCL_DESYNC_DEBUG=1", **STUCK)
torchrun("leaves", "Rank 1 exits with status 0.", "peer-connection-lost", "nccl-leaves", rank=1)
torchrun(
    "extra_barrier",
    "Rank 1 alone calls a barrier.",
    "collective-mismatch",
    "nccl-extra-barrier",
    accept=[TIMEOUT],
    rank=1,
)
torchrun("extra_broadcast", "Rank 1 alone broadcasts.", "collective-mismatch", "nccl-extra-broadcast", rank=1)
torchrun("extra_broadcast", "So, with checks.", "collective-mismatch", "nccl-checked", "TORCH_DISTRIBUTED_DEBUG=DETAIL")
torchrun("gathers_alone", "Rank 1 alone gathers objects.", "collective-mismatch", "nccl-gathers-alone", rank=1)
torchrun("reduces_on_cpu", "Rank 1 reduces a CPU tensor.", "collective-backend-device", "nccl-on-cpu", rank=1)
torchrun("narrower", "Rank 1 builds a narrower model.", "collective-mismatch", "nccl-narrower")
torchrun("no_layers", "Rank 1 builds fewer layers.", "collective-mismatch", "nccl-no-layers")
apart("batch_too_large", "Rank 1's batch needs 512 GiB.", MEMORY, "apart-batch", rank=1)
apart("label", "Rank 1's labels are too large.", LABEL, "apart-label", rank=1)
apart("raises", "Rank 1 raises.", None, "apart-raises", bug=True, exception="KeyError", rank=1)
apart("killed", "Rank 1 gets SIGKILL.", "process-killed", "apart-killed")

# Each of these gives a folder of evidence. NCCL's calls return at once, so a rank waits at its next read of the GPU.
WATCHED = {
    "blocks": ("", "Rank 1 blocks.", "rank-stuck"),
    "sleeps": ("SHARD=1", "Rank 1 sleeps, under FSDP.", "rank-stuck"),
    "spins": ("", "Rank 1 polls for a file.", "rank-stuck"),
    "freezes": ("", "Rank 1 is stopped by SIGSTOP.", "rank-stuck"),
    "loader_blocks": ("", "Rank 1's loader worker blocks.", "worker-stuck"),
    "extra_broadcast": ("", "Rank 1 alone broadcasts.", "collective-mismatch"),
    "extra_barrier": ("", "Rank 1 alone calls a barrier.", "collective-mismatch"),
    "gathers_alone": ("", "Rank 1 alone gathers objects.", "collective-mismatch"),
    "one_batch_less": ("", "Rank 1 runs out of batches first.", "collective-mismatch"),
    "long_kernel": ("", "A kernel of rank 1 does not end.", "rank-stuck"),
    "fast": ("EACH=1", "Healthy, with short steps.", None),
    "busy": ("EACH=1 GPU_SECONDS=0.5", "Healthy, with steps of half a second on the GPU.", None),
    "long_steps": ("EACH=1 GPU_SECONDS=6", "Healthy, with steps of six seconds on the GPU.", None),
    "naps": ("EACH=1", "Healthy; rank 1 sleeps for a second in each step.", None),
    "saves": ("EACH=1", "Healthy; rank 1 saves in each step.", None),
    "loads_slowly": ("EACH=1", "Healthy; rank 1's loader takes a second a batch.", None),
}
FOLDERS = {
    fault.replace("_", "-"): f"rm out; {env} bash look.sh {TORCHRUN} {fault}" for fault, (env, _, _) in WATCHED.items()
}

RECORDER = "TORCH_NCCL_TRACE_BUFFER_SIZE=2000 TORCH_NCCL_DUMP_ON_TIMEOUT=1 TORCH_NCCL_DEBUG_INFO_TEMP_FILE=out/trace_"
for fault in ("blocks", "freezes", "extra_broadcast", "gathers_alone", "one_batch_less"):
    _, why, cause = WATCHED[fault]
    command = f"rm out; mkdir out; {RECORDER} {TORCHRUN} {fault} >out/job.log 2>&1"
    CASES[f"{fault}-timeout".replace("_", "-")] = command, label(f"{why} The timeout writes dumps.", cause, rank=1)


if __name__ == "__main__":
    given = options()
    toolkit = {name: os.environ.get(name, "") for name in ("PATH", "LD_LIBRARY_PATH")}
    commands = {name: command for name, (command, _) in CASES.items()} | FOLDERS

    def record(name):
        record_command(
            HERE / name, commands[name], given.python, NCCL_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1", **toolkit
        )

    names = given.names or list(commands)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(record, [name for name in names if name not in ALONE]))
    for name in ALONE.intersection(names):
        record(name)
    write_cases(HERE, {name: fields for name, (_, fields) in CASES.items() if (HERE / name).exists()})
