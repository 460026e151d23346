"""Usage: python -c THIS PACKAGE. Prints the ICD loader that PACKAGE uses, and then its platforms.

It prints nothing if the package is not installed.
"""

import ctypes
import importlib
import importlib.util
import os
import sys

CL_PLATFORM_NAME = 0x902


def loader_of(name: str) -> str:
    package = importlib.import_module(name)
    # These two open their loader only when they need it.
    if name == "cv2":
        package.ocl.haveOpenCL()
    elif name == "dpctl":
        package.get_platforms()
    with open("/proc/self/maps") as maps:
        files = [line.split(None, 5)[-1].strip() for line in maps]
    loaders = [it for it in files if os.path.basename(it).startswith("libOpenCL")]
    return loaders[0] if loaders else "libOpenCL.so.1"


def platforms_of(path: str) -> "list[str]":
    loader, count = ctypes.CDLL(path), ctypes.c_uint(0)
    handles, names = (ctypes.c_void_p * 64)(), []
    loader.clGetPlatformIDs(len(handles), handles, ctypes.byref(count))
    for handle in handles[: count.value]:
        name = ctypes.create_string_buffer(256)
        size = ctypes.c_size_t(len(name))
        loader.clGetPlatformInfo(ctypes.c_void_p(handle), CL_PLATFORM_NAME, size, name, None)
        names.append(name.value.decode(errors="replace"))
    return names


if __name__ == "__main__":
    # With -c, modules would be looked for in the working directory first.
    sys.path = [it for it in sys.path if it]
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if importlib.util.find_spec(sys.argv[1]):
        path = loader_of(sys.argv[1])
        print(path, *platforms_of(path), sep="\n", file=answer, flush=True)
