"""Runs the benchmark and the peers. Each part is one file, which fills as its commands print."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from . import PEERS, ROOT
from .baselines import STENCIL_WORKLOADS
from .timings import Results

PARTS = [part for part in Results.__annotations__ if part != "rebuild"]
REBUILDS = 3


def commands(part: str, binary: str) -> list[list[str]]:
    match part:
        case "gpu":
            small = [binary, f"--only={','.join(STENCIL_WORKLOADS)}", "--sizes=1080p", "--peers=gridfuse,floor"]
            return [[binary], [binary, "--sizes=4k", "--peers=lone"], small, [str(PEERS / "run")]]
        case "cpu":
            opencv = [sys.executable, "-B", str(PEERS / "opencv.py")]
            return [[binary, "--sizes=4k", "--peers=gridfuse"], opencv]
        case "scaling_cpu":
            return [[binary, "--scaling"]]
        case "opencl":
            opencv = [sys.executable, "-B", str(PEERS / "opencv_opencl.py")]
            return [[binary, "--sizes=4k", "--peers=gridfuse"], [binary, "--cliffs", "--only=masked_extrema"], opencv]
        case "staged_cpu":
            return [[binary, "--staged", "--sizes=1080p"]]
        case "python":
            return [[sys.executable, "-B", str(PEERS / "python_calls.py")]]
        case "dask":
            return [[sys.executable, "-B", str(PEERS / "dask_chunks.py")]]
        case _:
            return [[binary, f"--{part}"]]


def cores() -> int:
    return int(os.environ.get("RAYON_NUM_THREADS") or len(os.sched_getaffinity(0)))


def processor() -> str:
    name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{name[1] if name else os.uname().machine}, {cores()} threads"


def run(binary: Path, results: Path, parts: Sequence[str]) -> bool:
    """Goes on past a command that fails. Returns whether none did."""
    binary = binary.resolve(strict=True)
    results.mkdir(parents=True, exist_ok=True)
    passed = True
    for part in parts:
        start, path = time.monotonic(), results / f"{part}.tsv"
        is_cpu = part.endswith("cpu") or part == "dask"
        path.write_text(f"# setup: {processor()}\n" if is_cpu else "")
        # Naming the device keeps a GPU that cannot be used from being timed as the CPU.
        device = "cpu" if is_cpu else "opencl" if part == "opencl" else os.environ.get("GRIDFUSE_DEVICE", "cuda")
        environment = os.environ | {"GRIDFUSE_DEVICE": device, "RAYON_NUM_THREADS": str(cores())}
        for command in commands(part, str(binary)):
            with path.open("a") as output:
                status = subprocess.run(command, stdout=output, env=environment, check=False).returncode
            if status:
                passed = False
                print(f"{' '.join(command)} failed with status {status}")
        print(*re.findall(r"^# .*(?:FAILED|memory-bound,).*\n", path.read_text(), re.MULTILINE), sep="", end="")
        print(f"{path}: {time.monotonic() - start:.0f} s", flush=True)
    if "gpu" in parts:
        subprocess.run([sys.executable, str(PEERS / "score"), str(results / "gpu.tsv")], check=False)
    return passed


def build(kind: str, name: str) -> Path:
    """Builds a program of the benchmark's package for release, and returns its path."""
    command = ["cargo", "build", "--release", "--locked", "--package=gridfuse-bench", kind, name]
    built = subprocess.run(
        [*command, "--message-format=json-render-diagnostics"], cwd=ROOT, stdout=subprocess.PIPE, check=True
    )
    paths = (json.loads(line).get("executable") for line in built.stdout.splitlines())
    return Path(next(filter(None, paths)))


def rebuild(results: Path) -> None:
    def seconds() -> float:
        (ROOT / "benches/examples/rebuilt.rs").touch()
        start = time.monotonic()
        build("--example", "rebuilt")
        return time.monotonic() - start

    build("--example", "rebuilt")
    median = statistics.median(seconds() for _ in range(REBUILDS))
    rustc = subprocess.check_output(["rustc", "--version"], text=True).split(" (")[0]
    results.mkdir(parents=True, exist_ok=True)
    lines = f"# setup: {processor()}\n# setup: {rustc}\nrebuild\trelease\tgridfuse\t{median * 1e6:.0f}\n"
    (results / "rebuild.tsv").write_text(lines)
