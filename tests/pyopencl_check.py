"""Runs a kernel on Clutch through PyOpenCL, which must see the platform exactly once."""

import numpy
import pyopencl
import pyopencl.array

(clutch,) = [it for it in pyopencl.get_platforms() if it.name == "Clutch"]
queue = pyopencl.CommandQueue(pyopencl.Context(clutch.get_devices()[:1]))
numbers = pyopencl.array.arange(queue, 1000, dtype=numpy.int32)
assert pyopencl.array.dot(numbers, numbers).get() == 332833500
