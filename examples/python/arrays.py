"""PyOpenCL's arrays, a reduction and a scan, each checked against NumPy.

pip install -r examples/python/requirements.txt
clutch run -- python examples/python/arrays.py
"""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
from pyopencl import clmath
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import InclusiveScanKernel

COUNT = 1_000_003


def arithmetic(queue: cl.CommandQueue, random: np.random.Generator) -> None:
    x = random.uniform(-3, 3, COUNT).astype(np.float32)
    on_device = cl_array.to_device(queue, x)
    result = 2 * on_device + clmath.sin(on_device)
    np.testing.assert_allclose(result.get(), 2 * x + np.sin(x), rtol=1e-5, atol=1e-6)


def reduction(queue: cl.CommandQueue, random: np.random.Generator) -> None:
    x = random.integers(-1000, 1000, COUNT, dtype=np.int64)
    sum_of_squares = ReductionKernel(
        queue.context,
        np.int64,
        neutral="0",
        reduce_expr="a + b",
        map_expr="x[i] * x[i]",
        arguments="__global const long *x",
    )
    result = sum_of_squares(cl_array.to_device(queue, x), return_event=False)
    np.testing.assert_equal(result.get(), np.sum(x * x))


def scan(queue: cl.CommandQueue, random: np.random.Generator) -> None:
    x = random.integers(0, 100, COUNT, dtype=np.int32)
    on_device = cl_array.to_device(queue, x)
    InclusiveScanKernel(queue.context, x.dtype, "a + b", neutral="0")(on_device)
    np.testing.assert_array_equal(on_device.get(), np.cumsum(x))


def main() -> None:
    device = cl.get_platforms()[0].get_devices()[0]
    print(f"{device.platform.name}: {device.name}")
    queue = cl.CommandQueue(cl.Context([device]))
    random = np.random.default_rng(1)
    for step in (arithmetic, reduction, scan):
        step(queue, random)
        print(f"{step.__name__}: correct")


if __name__ == "__main__":
    main()
