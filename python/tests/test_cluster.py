"""Worker processes of Dask's own scheduler, and the example that uses them."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import dask.array as da
import gridfuse as gf
import gridfuse.dask
import numpy as np
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

EXAMPLE = Path(__file__).parents[1] / "examples/gigapixel.py"


def test_a_worker_is_killed_midway(tmp_path):
    image = np.random.default_rng(0).random((600, 500), np.float32)
    marker = tmp_path / "killed"

    def read(block, block_id):
        if block_id == (4, 3) and not marker.exists():
            marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    def smooth(x):
        return gf.gaussian_blur(x, 9, 2.0, gf.Border.Wrap)

    def survey(x):
        return gf.sum(smooth(x)), gf.min_max_loc(smooth(x))

    chunks = da.from_array(image, 75)
    fatal = chunks.map_blocks(read, meta=image[:0, :0])
    with LocalCluster(n_workers=3, threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        pixels, results = client.compute(
            [gridfuse.dask.map(smooth, fatal), gridfuse.dask.reduce(survey, fatal)], sync=True
        )
    assert int(marker.read_text()) in workers
    assert_array_equal(pixels, gf.eval(smooth(image)))
    assert results[1] == gf.run(survey(image))[1]
    # A float sum has the same bits whoever computed its parts.
    assert results == gridfuse.dask.reduce(survey, chunks).compute(scheduler="synchronous")


def example(*arguments):
    return subprocess.run(
        [sys.executable, EXAMPLE, *map(str, arguments)], capture_output=True, text=True, timeout=300, check=False
    )


def test_the_example(tmp_path):
    done = example(tmp_path / "in.zarr", tmp_path / "out.zarr", "--make", 2500)
    assert done.returncode == 0, done.stderr
    source, result = (zarr.open_array(tmp_path / name)[:] for name in ("in.zarr", "out.zarr"))
    assert_array_equal(result, gf.eval(gf.gaussian_blur(source, 13, 2.0, gf.Border.Reflect)))
    row, col = np.unravel_index(result.argmax(), result.shape)
    assert f"mean {result.mean():.4f}" in done.stdout and f"row {row}, column {col}" in done.stdout

    for arguments, words in [(("in.zarr", "out.zarr"), "exists"), (("none.zarr", "other.zarr"), "none.zarr")]:
        refused = example(*(tmp_path / name for name in arguments))
        assert refused.returncode == 1 and words in refused.stderr and "Traceback" not in refused.stderr
