"""The rows for long windows, small images and sampling. The times are made up."""

import re
import unittest

from . import ROOT, baselines, measure
from .baselines import STENCIL_WORKLOADS, SWEEP_SAMPLERS, SWEEP_STENCILS, squares
from .timings import FULL_HD, UHD, Results, Times, Timings


def nothing() -> Results:
    return Results(*(Timings() for _ in Results.__annotations__))


def everything() -> Results:
    results = nothing()
    for name, sides, times in [
        ("area_rgb", [224, 32, 8], [20, 41, 30]),
        ("box_u8", [5, 15, 31, 51, 101], [9, 9, 9, 9, 30]),
        ("erode_u8", [5, 15, 31, 51, 101], [9, 9, 31, 9, 9]),
        ("long_gaussian_u8", [31, 101], [30, 120]),
        ("long_gaussian_rgb", [31, 101], [102, 360]),
        ("filter_u8", [9, 11, 21, 23, 51, 101], [30, 40, 150, 400, 900, 3000]),
        ("filter_peak", [9, 11, 21, 23, 51, 101], [20, 30, 110, 132, 650, 2550]),
    ]:
        results.cliffs.rows[name, UHD] = Times(zip(squares(*sides), times, strict=True))
    for timings, names in [(results.gpu, STENCIL_WORKLOADS), (results.sweep, SWEEP_SAMPLERS + SWEEP_STENCILS)]:
        for name in names:
            timings.rows[name, UHD], timings.rows[name, FULL_HD] = Times(gridfuse=10, floor=9), Times(gridfuse=6)
    results.gpu.rows["ssim", FULL_HD] = Times(gridfuse=7.7)
    # Sampling has no target at 1080p, and a pipeline that is bound by arithmetic has one at 4K.
    results.sweep.rows["mirror_rgb", FULL_HD] = Times(gridfuse=100)
    results.sweep.rows["median_u8", UHD] = Times(gridfuse=10, far_floor=4)
    results.gpu.rows["enlarge_cubic", UHD] = Times(gridfuse=10)
    results.gpu.rows["enlarge_cubic_1.5", UHD] = Times(gridfuse=12)
    return results


def cells(results: Results) -> list[list[str]]:
    return [row[1:] for row in [*baselines.long_window_rows(results.cliffs), *baselines.spatial_rows(results)]]


class Baselines(unittest.TestCase):
    def test_each_row_follows_from_its_times(self) -> None:
        expected = [
            ["41.00 (`32x32`)", "at most 40", "**no**"],
            ["30.00 (`101x101`)", "at most 30", "yes"],
            ["31.00 (`31x31`)", "at most 30", "**no**"],
            ["30.00", "at most 35", "yes"],
            ["3.40", "at most 3.3", "**no**"],
            ["120.00", "at most 110", "**no**"],
            ["3.00", "at most 3.3", "yes"],
            ["0.33 (`23x23`)", "at least 0.5", "**no**"],
            ["1.10 (`ssim`)", "at most 1", "**no**"],
            ["0.90", "at least 0.8", "yes"],
            ["0.40 (`median_u8`)", "at least 0.45", "**no**"],
            ["1.20", "at most 1.3", "yes"],
        ]
        self.assertEqual(cells(everything()), expected)

    def test_labels_and_keys_are_held_against_their_usual_data(self) -> None:
        cliffs = Timings()
        cliffs.rows["label4", UHD] = Times(usual=10, spiral=20, chessboard=60, noise=30, full=5)
        cliffs.rows["keyed_sum", UHD] = Times(million=200, one=50)
        cliffs.rows["keyed_float_sum", UHD] = Times(million=700, one=90)
        expected = [
            ["6.00 (`chessboard`)", "at most 5", "**no**"],
            ["", "at most 5", "not measured"],
            ["200.00", "at most 300", "yes"],
            ["0.25", "at most 1", "yes"],
            ["700.00 (`million`)", "", ""],
        ]
        self.assertEqual([row[1:] for row in baselines.object_rows(cliffs)], expected)

    def test_a_row_without_times_is_not_measured(self) -> None:
        self.assertEqual({(value, met) for value, _, met in cells(nothing())}, {("", "not measured")})

    def test_a_row_that_lacks_one_case_is_not_measured(self) -> None:
        results = everything()
        del results.cliffs.rows["box_u8", UHD]["51x51"], results.sweep.rows["peaks_f32", UHD]
        self.assertEqual([at for at, row in enumerate(cells(results)) if row[2] == "not measured"], [1, 8, 9, 10])

    def test_the_sweeps_rows_are_those_of_the_benchmark(self) -> None:
        source = (ROOT / "benches/src/sweep/spatial.rs").read_text()
        self.assertCountEqual(
            re.findall(r"^    (\w+): [\d.]+,$", source, re.MULTILINE), SWEEP_SAMPLERS + SWEEP_STENCILS
        )

    def test_lone_calls_and_small_stencils_are_measured(self) -> None:
        commands = [" ".join(command) for command in measure.commands("gpu", "bench")]
        self.assertIn("bench --sizes=4k --peers=lone", commands)
        self.assertIn("bench --only=edges,blur5,ssim,sharpness --sizes=1080p --peers=gridfuse,floor", commands)
