#!/usr/bin/env python3
"""Times the `gigapixel` example on one worker and on two, beside dask-image with the same work on the same cluster.

It needs the gridfuse wheel, `distributed`, `zarr` and `dask-image`. Each worker has one thread and no GPU.
"""

import argparse
import os
import runpy
import shutil
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from dask_image import ndfilters
from distributed import Client

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "python/examples/gigapixel.py"))


def ours(client: Client, source: Path, result: Path) -> tuple[float, float]:
    moments, _ = EXAMPLE["process"](client, source, result)
    return moments.mean, moments.std_dev


def theirs(client: Client, source: Path, result: Path) -> tuple[float, float]:
    # SciPy would truncate bytes after each of its two passes, so it gets floats.
    image, sigma = da.from_zarr(source).astype(np.float32), EXAMPLE["SIGMA"]
    smoothed = ndfilters.gaussian_filter(image, sigma, mode="reflect", truncate=EXAMPLE["TAPS"] // 2 / sigma)
    smoothed = smoothed.round().astype(np.uint8)
    found = [smoothed.mean(), smoothed.std(), smoothed.min(), smoothed.max(), smoothed.argmin(), smoothed.argmax()]
    work = [smoothed.to_zarr(result, compute=False), *found]
    results: list[Any] = client.compute(work, sync=True, optimize_graph=False)
    return results[1], results[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=50_000)
    side = parser.parse_args().side
    os.environ |= {"RAYON_NUM_THREADS": "1", "GRIDFUSE_DEVICE": "cpu"}
    print(f"# setup: {'; '.join(f'{name} {version(name)}' for name in ('dask', 'dask-image', 'scipy', 'zarr'))}")
    with tempfile.TemporaryDirectory() as folder:
        source, result, answers = Path(folder, "source.zarr"), Path(folder, "result.zarr"), []
        for workers in (2, 1):
            with EXAMPLE["cluster"](workers) as cluster, Client(cluster) as client:
                if not source.exists():
                    EXAMPLE["make"](source, side)
                for peer, process in [("gridfuse", ours), ("dask-image", theirs)]:
                    start = time.perf_counter()
                    answers.append(process(client, source, result))
                    micros = (time.perf_counter() - start) * 1e6
                    print(f"gigapixel_{workers}\t{side}x{side}\t{peer}\t{micros:.0f}", flush=True)
                    shutil.rmtree(result)
    np.testing.assert_allclose(answers, [answers[0]] * len(answers), 1e-5)


if __name__ == "__main__":
    main()
