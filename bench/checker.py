"""Runs ten faulty kernels under Clutch's checked mode and under Oclgrind, and compares them.

    python bench/checker.py target/release/clutch

It needs PyOpenCL and `oclgrind`. Each kernel is timed from its enqueue to its end, after a first
launch that compiles it. The exit status is 1 if Clutch misses a bug that Oclgrind reports.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

SOURCE = Path(__file__).with_suffix(".cl")
ITEMS = 1 << 16
GROUP = 64

# How each tool's reports name a kind of bug, and the line.
KINDS = {"race": "race", "uninitiali": "uninitialised", "invalid": "bounds", "bounds": "bounds"}
CLUTCH_REPORT = re.compile(r"clutch: \S+:(\d+): kernel .*?\): (.*)")
OCLGRIND_LINE = re.compile(r"At line (\d+)")


def launch(name: str) -> None:
    """Prints the seconds of a launch, on the only platform that there is."""
    import numpy
    import pyopencl as cl

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    kernel = getattr(cl.Program(context, SOURCE.read_text()).build(), name)
    numbers = numpy.random.default_rng(1).integers(0, 1 << 16, ITEMS, dtype=numpy.int32)
    for items in (GROUP, ITEMS):
        buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers) for _ in "io"]
        start = time.perf_counter()
        try:
            kernel(queue, (items,), (GROUP,), *buffers, numpy.int32(ITEMS)).wait()
        except cl.Error as error:
            # This is how Clutch tells a program that it has found something.
            if "clWaitForEvents" not in str(error):
                raise
        seconds = time.perf_counter() - start
    print(seconds)


def kind_of(text: str) -> str:
    return next((kind for word, kind in KINDS.items() if word in text.lower()), text)


def clutch_findings(log: str) -> set[tuple[str, int]]:
    found = set()
    for line, text in CLUTCH_REPORT.findall(log):
        lines = [line, *re.findall(r"\.cl:(\d+)", text)]
        found |= {(kind_of(text), int(number)) for number in lines}
    return found


def oclgrind_findings(log: str) -> set[tuple[str, int]]:
    # A report starts at the margin, and its details are indented.
    reports = re.split(r"\n(?=[A-Z])", log)
    return {
        (kind_of(report.strip().partition("\n")[0]), int(line))
        for report in reports
        for line in OCLGRIND_LINE.findall(report)
    }


def main(clutch: str) -> int:
    run = [clutch, "run", "--device", "cpu"]
    tools = [
        [*run, "--check", "--checks", "bounds", "--"],
        [*run, "--check", "--"],
        ["oclgrind", "--data-races", "--uninitialized"],
    ]
    print(f"{'kernel':14} bounds ms     all ms  Oclgrind ms  ratio  found by Oclgrind alone")
    status = 0
    for name in re.findall(r"^kernel void (\w+)", SOURCE.read_text(), re.MULTILINE):
        program = [sys.executable, __file__, "--launch", name]
        least, ours, theirs = (
            subprocess.run(tool + program, capture_output=True, text=True, check=True)
            for tool in tools
        )
        found = clutch_findings(ours.stderr)
        # Oclgrind goes on to call the value of a faulty read uninitialised.
        sequels = {("uninitialised", line) for kind, line in found if kind == "bounds"}
        missed = oclgrind_findings(theirs.stderr) - found - sequels
        bounds, own, other = (float(it.stdout) * 1e3 for it in (least, ours, theirs))
        times = f"{bounds:10.1f}{own:11.1f}{other:13.0f}{other / own:7.0f}"
        print(f"{name:14}{times}  {sorted(missed) or '-'}")
        status |= bool(missed) or not found
    return status


if __name__ == "__main__":
    if sys.argv[1:2] == ["--launch"]:
        launch(sys.argv[2])
    else:
        sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
