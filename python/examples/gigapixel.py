#!/usr/bin/env python3
"""Smooths a Zarr image of any size and gives its statistics, with 1 GB of memory for each worker.

    python gigapixel.py mosaic.zarr smooth.zarr --make 50000

It needs `gridfuse[dask]`, `distributed` and `zarr`. The image is HW, and a worker with a GPU uses it.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import dask.array as da
import gridfuse as gf
import gridfuse.dask
import numpy as np
from distributed import Client, LocalCluster

CHUNK = 2048
SIGMA, TAPS = 2.0, 13


def smooth(image: gf.Expr) -> gf.Expr:
    return gf.gaussian_blur(image, TAPS, SIGMA, gf.Border.Reflect)


def statistics(image: gf.Expr) -> tuple[gf.Sink, ...]:
    return gf.mean_std_dev(image), gf.min_max_loc(image)


def made_up(blank: gf.Expr) -> gf.Expr:
    """Slow waves and noise, from each pixel's place in the whole image."""
    row, col = gf.row_index(), gf.col_index()
    waves = gf.sin(row.cast(np.float32) / 700) * gf.cos(col.cast(np.float32) / 900) * 80 + 110
    mixed = (row * 0x9E3779B1 ^ col * 0x85EBCA77) * 0xC2B2AE3D
    return blank + waves.cast(np.uint8) + (mixed >> 27).cast(np.uint8)


def make(path: Path, side: int) -> None:
    gridfuse.dask.map(made_up, da.zeros((side, side), dtype=np.uint8, chunks=CHUNK)).to_zarr(path)


def process(client: Client, source: Path, result: Path) -> Any:
    """Reads the source once. Nobody says how far the filter reaches, and no worker holds more than a few chunks."""
    image = da.from_zarr(source)
    if image.ndim != 2:
        raise ValueError(f"{source} must have rows and columns alone, and its shape is {image.shape}")
    smoothed = gridfuse.dask.map(smooth, image)
    found = gridfuse.dask.reduce(statistics, smoothed)
    return client.compute([smoothed.to_zarr(result, compute=False), found], sync=True, optimize_graph=False)[1]


def cluster(workers: int) -> LocalCluster:
    return LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit="1GB", dashboard_address=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="the Zarr array to read")
    parser.add_argument("result", type=Path, help="the Zarr array to write, which must not exist")
    parser.add_argument("--make", type=int, metavar="SIDE", help="first write a made-up source of this side")
    parser.add_argument("--workers", type=int, default=2, help="the count of worker processes")
    options = parser.parse_args()
    if options.workers < 1 or (options.make or 1) < 1:
        parser.error("the side and the count of workers must be at least 1")
    for path in [options.result, *([options.source] if options.make else [])]:
        if path.exists():
            raise FileExistsError(f"{path} exists")

    with cluster(options.workers) as workers, Client(workers) as client:
        if options.make:
            make(options.source, options.make)
        start = time.perf_counter()
        moments, extrema = process(client, options.source, options.result)
        seconds = time.perf_counter() - start
    if extrema is None:
        sys.exit(f"gigapixel: {options.source} has no pixel that is a number")
    print(f"{moments.count:,} pixels in {seconds:.1f} s: mean {moments.mean:.4f}, deviation {moments.std_dev:.4f}")
    print(f"the brightest is {extrema.max}, first at row {extrema.max_at.row}, column {extrema.max_at.col}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"gigapixel: {error}")
