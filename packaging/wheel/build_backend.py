"""Builds the wheel for pip (PEP 517), as `make wheel` does."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if not shutil.which("cargo"):
        sys.exit("Building Clutch needs Rust 1.95 or later, and cargo is not on the path")
    subprocess.run(["make", "tree"], check=True)
    command = ["packaging/make-wheel", "target/portable/tree", "target/toolchain", wheel_directory]
    subprocess.run(command, check=True, env={**os.environ, "PYTHON": sys.executable})
    return max(Path(wheel_directory).glob("clutch_opencl-*.whl"), key=os.path.getmtime).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    version = re.findall(r'^version = "(.*)"', Path("Cargo.toml").read_text(), re.MULTILINE)[0]
    name = f"clutch_opencl-{version}"
    description = f"PKG-INFO:Metadata-Version: 2.1\nName: clutch-opencl\nVersion: {version}\n"
    options = [f"--prefix={name}/", f"--add-virtual-file={name}/{description}"]
    output = Path(sdist_directory, f"{name}.tar.gz")
    subprocess.run(["git", "archive", *options, f"--output={output}", "HEAD"], check=True)
    return output.name
