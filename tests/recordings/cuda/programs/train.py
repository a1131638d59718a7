"""Trains a small model on one GPU. The argument names the function that runs after step 5."""

import logging
import subprocess
import sys
import traceback

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
log = logging.getLogger()
torch.manual_seed(0)


def step(rows=32, labels=10):
    inputs, targets = torch.randn(rows, 64, device="cuda"), torch.randint(labels, (rows,), device="cuda")
    loss = F.cross_entropy(model(inputs), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


def healthy():
    pass


def batch_too_large():
    step(rows=2**25)


def halves_batch():
    for rows in (2**25, 2**24, 2**10):
        try:
            return step(rows)
        except torch.OutOfMemoryError:
            log.exception("a batch of %d does not fit, trying a smaller one", rows)


def keeps_graphs():
    total = 0
    while True:
        total = total + model(torch.randn(2**16, 64, device="cuda")).mean()


def fill_memory():
    held, size = [], 2**33
    while size >= 2**20:
        try:
            held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
        except torch.OutOfMemoryError:
            size //= 2
    return held


def no_room_for_cudnn():
    lstm, inputs = nn.LSTM(8, 8), torch.randn(4, 2, 8, device="cuda")
    held = fill_memory()
    return lstm.cuda()(inputs), held


def no_room_for_cusolver():
    matrix = torch.eye(8, device="cuda")
    held = fill_memory()
    return torch.linalg.eigh(matrix), held


def no_room_for_cufft():
    signal = torch.randn(4, 1021, device="cuda")
    held = fill_memory()
    return torch.fft.rfft(signal), held


def no_room_for_a_second_job():
    held = fill_memory()
    sys.exit(subprocess.call([sys.executable, __file__, "healthy"]) if held else 0)


def label():
    step(labels=12)


def label_skipped():
    for number in range(6, 10):
        try:
            step(labels=12)
        except RuntimeError as error:
            log.warning("skipping batch %d: %s", number, error)


def label_then_checkpoint():
    try:
        step(labels=12)
    finally:
        torch.save(model.state_dict(), "last.pt")


def label_printed():
    try:
        step(labels=12)
    except RuntimeError:
        traceback.print_exc()
        sys.exit(1)


def pixel_label():
    masks = torch.full((1, 4, 4), 255, device="cuda")
    print(F.cross_entropy(torch.randn(1, 3, 4, 4, device="cuda"), masks).item())


def token():
    hidden = nn.Embedding(100, 64).cuda()(torch.tensor([[1, 2, 100]], device="cuda"))
    print(model(hidden).sum().item())


def token_before_lstm():
    embed, lstm = nn.Embedding(100, 8).cuda(), nn.LSTM(8, 8).cuda()
    print(lstm(embed(torch.arange(81, 101, device="cuda")[None]))[0].sum().item())


def gather():
    print(torch.randn(2, 4, device="cuda").gather(1, torch.tensor([[0], [-100]], device="cuda")).tolist())


def index():
    print(torch.randn(4, device="cuda")[torch.tensor([1, 4], device="cuda")].tolist())


def one_hot():
    print(F.one_hot(torch.tensor([0, 3], device="cuda"), 3).tolist())


def masked_scatter():
    text, mask = torch.zeros(8, device="cuda"), torch.ones(8, dtype=torch.bool, device="cuda")
    print(text.masked_scatter(mask, torch.ones(4, device="cuda")).tolist())


def repeats():
    print(torch.arange(2, device="cuda").repeat_interleave(torch.tensor([1, 2], device="cuda"), output_size=4).tolist())


def logits_for_bce():
    print(F.binary_cross_entropy(torch.tensor([0.5, 1.5], device="cuda"), torch.ones(2, device="cuda")).item())


def target_for_bce():
    print(F.binary_cross_entropy(torch.rand(2, device="cuda"), torch.tensor([0.0, 255.0], device="cuda")).item())


def samples_nan():
    print(torch.multinomial(torch.tensor([0.5, float("nan")], device="cuda"), 1).item())


def samples_zeros():
    print(torch.multinomial(torch.zeros(4, device="cuda"), 1).item())


def bernoulli():
    print(torch.bernoulli(torch.tensor([0.5, 1.5], device="cuda")).tolist())


def input_on_cpu():
    model(torch.randn(2, 64))


def image_on_cpu():
    nn.Conv2d(3, 4, 3).cuda()(torch.randn(1, 3, 8, 8))


def indices_on_gpu():
    print(torch.arange(4)[torch.tensor([1], device="cuda")])


def hidden_on_cpu():
    nn.GRU(8, 8).cuda()(torch.randn(4, 2, 8, device="cuda"), torch.zeros(1, 2, 8))


def generator_on_cpu():
    torch.randn(4, device="cuda", generator=torch.Generator())


def default_device():
    torch.set_default_device("cuda")
    next(iter(DataLoader(range(8), shuffle=True)))


def random_state_on_gpu():
    torch.save(torch.get_rng_state(), "state.pt")
    torch.set_rng_state(torch.load("state.pt", map_location="cuda"))


def optimizer_on_cpu():
    model.cpu()
    optimizer.load_state_dict(optimizer.state_dict())
    model.cuda()
    step()


def lengths_on_gpu():
    nn.utils.rnn.pack_padded_sequence(torch.randn(4, 2, 8, device="cuda"), torch.tensor([4, 2], device="cuda"))


def half_image():
    nn.Conv2d(3, 4, 3).cuda()(torch.randn(1, 3, 8, 8, device="cuda").half())


def integer_product():
    torch.ones(2, 2, dtype=torch.long, device="cuda") @ torch.ones(2, 2, dtype=torch.long, device="cuda")


def float_labels():
    F.cross_entropy(torch.randn(2, 3, device="cuda"), torch.zeros(2, device="cuda"))


def to_numpy():
    torch.ones(2, device="cuda").numpy()


def eighth_gpu():
    model.to("cuda:7")


def forks():
    next(iter(DataLoader(range(8), num_workers=1, collate_fn=lambda rows: torch.tensor(rows).cuda())))


def forks_with_tensors():
    next(iter(DataLoader(torch.randn(8, 2, device="cuda"), num_workers=1)))


def pins():
    next(iter(DataLoader(torch.randn(8, 2, device="cuda"), pin_memory=True)))


def reads_in_capture():
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        print(torch.ones(2, device="cuda").sum().item())


def copies_in_capture():
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        torch.ones(2).cuda()


def optimizer_in_capture():
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        optimizer.step()


def flash_in_float32():
    heads = torch.randn(1, 2, 8, 16, device="cuda")
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.FLASH_ATTENTION):
        F.scaled_dot_product_attention(heads, heads, heads)


def attention_grid():
    heads = torch.randn(70000, 1, 2, 16, device="cuda").half()
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.FLASH_ATTENTION):
        F.scaled_dot_product_attention(heads, heads, heads)


def attention_twice():
    heads = torch.randn(1, 2, 8, 16, device="cuda", requires_grad=True)
    (slope,) = torch.autograd.grad(F.scaled_dot_product_attention(heads, heads, heads).sum(), heads, create_graph=True)
    slope.sum().backward()


def lstm_twice():
    inputs = torch.randn(4, 2, 8, device="cuda", requires_grad=True)
    (slope,) = torch.autograd.grad(nn.LSTM(8, 8).cuda()(inputs)[0].sum(), inputs, create_graph=True)
    slope.sum().backward()


def lstm_in_eval():
    nn.LSTM(8, 8).cuda().eval()(torch.randn(4, 2, 8, device="cuda"))[0].sum().backward()


def lstm_too_long():
    nn.LSTM(2, 2).cuda()(torch.randn(70000, 1, 2, device="cuda"))


def deterministic():
    torch.use_deterministic_algorithms(True)
    F.adaptive_avg_pool2d(torch.randn(1, 1, 8, 8, device="cuda", requires_grad=True), 3).sum().backward()


def half_gradients():
    scaler = torch.amp.GradScaler()
    scaler.scale(model.half()(torch.randn(2, 64, device="cuda").half()).sum()).backward()
    scaler.step(optimizer)


def bce_autocast():
    with torch.autocast("cuda"):
        F.binary_cross_entropy(torch.rand(2, device="cuda"), torch.rand(2, device="cuda"))


def half_mask():
    torch.zeros(2, device="cuda").half().masked_fill(torch.ones(2, dtype=torch.bool, device="cuda"), -1e9)


def half_fft():
    torch.fft.rfft(torch.randn(100, device="cuda").half())


def fp8_width():
    matrix, scale = torch.randn(24, 24, device="cuda").to(torch.float8_e4m3fn), torch.ones((), device="cuda")
    torch._scaled_mm(matrix, matrix.t(), scale, scale, out_dtype=torch.bfloat16)


def eigenvalues_of_nan():
    print(torch.linalg.eigvalsh(torch.full((600, 600), float("nan"), device="cuda", dtype=torch.double)).sum().item())


def anomaly():
    with torch.autograd.detect_anomaly():
        (torch.zeros(2, device="cuda", requires_grad=True).sqrt() * 0).sum().backward()


def compiled_index():
    print(torch.compile(lambda table, rows: table[rows] + 1)(torch.ones(4).cuda(), torch.tensor([4]).cuda()).item())


def compiled_too_large():
    torch.compile(lambda row: row[:, None] * row)(torch.ones(2**18, device="cuda"))


def compiled_reused():
    double = torch.compile(lambda row: row * 2, mode="reduce-overhead")
    print([double(torch.ones(4, device="cuda")) for _ in range(3)])


def compiled_healthy():
    product = torch.compile(lambda left: (left @ left).relu(), mode="max-autotune")
    product(torch.randn(512, 512, device="cuda"))


model = nn.Sequential(nn.Linear(64, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
optimizer = torch.optim.Adam(model.parameters())
for number in range(1, 11):
    log.info("step %d/10 loss %.4f", number, step())
    if number == 5:
        globals()[sys.argv[1]]()
log.info("training finished")
