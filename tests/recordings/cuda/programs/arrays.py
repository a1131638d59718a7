"""Computes on the GPU with JAX, CuPy or Numba. The argument names the function to run."""

import sys

import numpy


def jax_healthy():
    import jax

    jax.jit(lambda rows: rows @ rows.T)(jax.numpy.ones((256, 256))).block_until_ready()


def jax_too_large():
    import jax

    jax.jit(lambda row: (row[:, None] * row).cumsum(0))(jax.numpy.ones(2**18)).block_until_ready()


def jax_keeps_arrays():
    import jax

    print([jax.numpy.ones(2**28) * number for number in range(100)])


def jax_beside_torch():
    import torch

    held = torch.empty(60 * 2**30, dtype=torch.uint8, device="cuda")
    jax_healthy()
    return held


def jax_asks_for_gpu():
    import jax

    jax.devices("gpu")


def cupy_too_large():
    import cupy

    cupy.ones(2**38)


def cupy_kernel(body):
    import cupy

    cells = cupy.zeros(4, "float32")
    cupy.RawKernel(f'extern "C" __global__ void fill(float *cells) {{ {body} }}', "fill")((1,), (1,), (cells,))
    print(cells.get())


def cupy_stride():
    cupy_kernel("cells[1L << 36] = 1;")


def cupy_typo():
    cupy_kernel("cell[0] = 1;")


def cupy_to_numpy():
    import cupy

    numpy.asarray(cupy.ones(4))


def cupy_mixed():
    import cupy

    cupy.ones(4) + numpy.ones(4)


def numba_kernel(threads, stride):
    from numba import cuda

    @cuda.jit
    def fill(cells):
        cells[cuda.grid(1) * stride] = 1

    cells = cuda.to_device(numpy.zeros(4))
    fill[1, threads](cells)
    print(cells.copy_to_host())


def numba_stride():
    numba_kernel(2, 2**36)


def numba_block():
    numba_kernel(2048, 0)


def numba_too_large():
    from numba import cuda

    cuda.device_array(2**38)


for number in range(1, 6):
    if number == 4:
        globals()[sys.argv[1]]()
    print(f"step {number}/5 loss {1 / number:.4f}", flush=True)
print("training finished")
