"""The targets that hold gridfuse against itself."""

import math
import statistics
from collections.abc import Callable, Iterable, Iterator

from .markdown import SIZE_NAMES, number, verdict
from .timings import FULL_HD, LARGE, UHD, UHD_8K, Results, Times, Timings, micros

# A workload of one stage is the same call in both forms, so its two times differ by noise alone.
NOISE = 0.02
CPU_PIPELINES = {"motion", "edges", "sharpness"}
# These are held to a greater share of OpenCV's speed than the simplest workloads are.
CPU_VOCABULARY = {
    *("ssim", "blur5", "enlarge_cubic", "rotate", "median5", "autocontrast", "standardize", "detect_batch", "compact"),
    *("yolo_post", "label4", "label", "label_stats", "clahe", "canny", "demosaic", "dilate_disc15", "distance", "ncc"),
}
# With the most milliseconds, where there is a target.
FIRST_CALLS = [
    ("few_stencils", UHD, 600),
    ("diffuse20", UHD, 1500),
    ("arithmetic500", UHD, 1500),
    ("arithmetic1000", UHD, None),
    ("local_laplacian", UHD, None),
    ("mandelbrot", FULL_HD, None),
]
STENCIL_WORKLOADS = ["edges", "blur5", "ssim", "sharpness"]
# Together these are the pipelines of `src/sweep/spatial.rs`.
SWEEP_SAMPLERS = [
    "mirror_rgb",
    "quarter_turn_f32",
    "pad_narrow_u16",
    "halve_nearest_rgba",
    "halve_area_rgb",
    "shrink_linear_rgb",
    "enlarge_linear_f32",
    "enlarge_cubic_u8",
    "rotate_linear_rgb",
    "undistort_f32",
]
SWEEP_STENCILS = [
    "pyr_down_rgb",
    "pyr_up_f32",
    "gaussian_f32",
    "gaussian_rgb",
    "box_blur_u16",
    "unsharp_roi_u8",
    "gradient_f32",
    "emboss_i16",
    "dilate_narrow_u8",
    "open_and_count_u8",
    "median_u8",
    "peaks_f32",
]


def at_least(what: str, value: float, target: float, where: str = "") -> list[str]:
    return [what, f"{number(value)} {where}".strip(), f"at least {target:g}", verdict(value - target)]


def at_most(what: str, value: float, target: float, where: str = "") -> list[str]:
    return [what, f"{number(value)} {where}".strip(), f"at most {target:g}", verdict(target - value)]


def untargeted(what: str, value: float, where: str = "") -> list[str]:
    return [what, f"{number(value) or 'not measured'} {where}".strip(), "", ""]


def ratios(timings: Timings, peer: str, over: str = "gridfuse") -> list[tuple[float, str, str]]:
    """The time of `peer` over another's, with the workload and the size, least first."""
    return sorted(
        (times[peer] / times[over], name, size) for name, size, times in timings.having(peer) if over in times
    )


def first(found: Iterable[tuple[float, str, str]]) -> tuple[float, str]:
    return next(((ratio, f"(`{workload}`)") for ratio, workload, _ in found), (math.nan, ""))


def slowest(times: Times) -> tuple[float, str]:
    return max(((time, f"(`{case}`)") for case, time in times.items()), default=(math.nan, ""))


def worst_of(values: dict[str, float], pick: Callable[[Iterable[float]], float]) -> tuple[float, str]:
    """It is not known unless every case was measured."""
    if any(map(math.isnan, values.values())):
        return math.nan, ""
    worst = pick(values.values())
    return worst, next(f"(`{case}`)" for case, value in values.items() if value == worst)


def squares(*sides: int) -> list[str]:
    return [f"{side}x{side}" for side in sides]


def long_window_rows(cliffs: Timings) -> Iterator[list[str]]:
    for name, what, cases, limit in [
        ("area_rgb", "`Area` of RGB from 4K to a small size", squares(224, 32, 8), 40),
        ("box_u8", "`box_blur` on `u8`, 5x5 to 101x101", squares(5, 15, 31, 51, 101), 30),
        ("erode_u8", "`erode` on `u8`, 5x5 to 101x101", squares(5, 15, 31, 51, 101), 30),
    ]:
        time, where = worst_of({case: cliffs.at(name, UHD)[case] for case in cases}, max)
        yield at_most(f"{what}, at worst, µs", time, limit, where)
    for taps, limit in [(31, 35), (101, 110)]:
        gray, rgb = (cliffs.at(f"long_gaussian_{pixel}", UHD)[f"{taps}x{taps}"] for pixel in ("u8", "rgb"))
        yield at_most(f"A Gaussian of {taps} taps on `u8`, µs", gray, limit)
        yield at_most(f"A Gaussian of {taps} taps on RGB, over that on `u8`", rgb / gray, 3.3)
    peak, times = cliffs.at("filter_peak", UHD), cliffs.at("filter_u8", UHD)
    share, where = worst_of({case: peak[case] / times[case] for case in squares(9, 11, 21, 23, 51, 101)}, min)
    yield at_least("Share of the peak rate of multiply-adds in `filter`, 9x9 to 101x101, at worst", share, 0.5, where)


def spatial_rows(results: Results) -> Iterator[list[str]]:
    excess = {
        name: timings.at(name, FULL_HD)["gridfuse"] / (0.4 * timings.at(name, UHD)["gridfuse"] + 3)
        for timings, names in [(results.gpu, STENCIL_WORKLOADS), (results.sweep, SWEEP_STENCILS)]
        for name in names
    }
    ratio, where = worst_of(excess, max)
    yield at_most("A stencil's time at 1080p, over 0.4 of its 4K time plus 3 µs, at worst", ratio, 1, where)

    sweep = {name: results.sweep.at(name, UHD) for name in SWEEP_SAMPLERS + SWEEP_STENCILS}
    shares = {name: times.get("floor", times["far_floor"]) / times["gridfuse"] for name, times in sweep.items()}
    (worst, where), what = worst_of(shares, min), "Share of the floor in the sweep's sampling and stencils, 4K"
    yield at_least(f"{what}: median", worst if math.isnan(worst) else statistics.median_low(shares.values()), 0.8)
    yield at_least(f"{what}: worst", worst, 0.45, where)

    uneven, double = (results.gpu.at(name, UHD)["gridfuse"] for name in ("enlarge_cubic_1.5", "enlarge_cubic"))
    yield at_most("Time of `enlarge_cubic_1.5` over `enlarge_cubic`", uneven / double, 1.3)


def object_rows(cliffs: Timings) -> Iterator[list[str]]:
    for name, neighbours in [("label4", 4), ("label8", 8)]:
        times = cliffs.at(name, UHD)
        time, where = worst_of({case: times[case] for case in ("spiral", "chessboard", "noise", "full")}, max)
        what = f"`label` with {neighbours} neighbours on its slowest data, over the photograph"
        yield at_most(what, time / times["usual"], 5, where)
    sums = cliffs.at("keyed_sum", UHD)
    yield at_most("An integer sum by a million random keys, µs", sums["million"], 300)
    yield at_most("The same with one key for all pixels, over that", sums["one"] / sums["million"], 1)
    yield untargeted("A float sum by key on its slowest data, µs", *slowest(cliffs.at("keyed_float_sum", UHD)))


def planner_rows(results: Results) -> Iterator[list[str]]:
    for device, timings in [("GPU", results.staged), ("CPU", results.staged_cpu)]:
        loss, where = first(row for row in reversed(ratios(timings, "gridfuse", "unfused")) if "chain" in row[1])
        yield at_most(f"Fused time over staged on the {device}, worst of the random chains", loss, 1.1, where)
    diffusion = results.staged.at("diffuse20", UHD)
    yield at_most("Fused time over staged, `diffuse20`", diffusion["gridfuse"] / diffusion["unfused"], 0.5)

    time, data = slowest(results.cliffs.at("hist65536", UHD))
    yield at_most("A histogram of 65,536 bins on its slowest data, µs", time, 120, data)
    for name in ("gaussian_u8", "gaussian_f32", "integral_u8"):
        times = results.cliffs.at(name, UHD)
        time, shape = slowest(Times({shape: time for shape, time in times.items() if shape.startswith("1_")}))
        yield at_most(f"`{name}` on one row or column, over the same pixels at 4K", time / times["usual"], 5, shape)
        time, shape = slowest(times)
        yield untargeted("The same on up to 24 rows or columns", time / times["usual"], shape)
    times = results.cliffs.at("find_few", UHD)
    yield untargeted("`find_non_zero` with no limit, over one with an exact limit", times["no_limit"] / times["usual"])
    for name, what in [("moving_area", "under `Area`"), ("moving_blur", "of a blur over four views")]:
        yield at_most(f"Kernels for 600 random windows {what}", results.cliffs.at(name, UHD)["kernels"], 4)


def rows(results: Results) -> Iterator[list[str]]:
    gain, where = first(ratios(results.gpu, "unfused"))
    yield at_least("Fused speed over unfused, at worst", gain, 1 - NOISE, where)
    for size in (LARGE, UHD):
        motion, width = results.gpu.at("motion", size)["gridfuse"], int(size.split("x")[0])
        for name, pixels, target in [("motion_roi", (width - 1) / width, 0.85), ("motion_user", 1, 0.9)]:
            rate = pixels * motion / results.gpu.at(name, size)["gridfuse"]
            yield at_least(f"Pixel rate of `{name}` over `motion`, {SIZE_NAMES[size]}", rate, target)

    yield from planner_rows(results)
    yield from long_window_rows(results.cliffs)
    yield from spatial_rows(results)
    yield from object_rows(results.cliffs)

    for size in (UHD, UHD_8K):
        shares = [row for row in ratios(results.sweep, "floor") if row[2] == size]
        median = statistics.median_low([row[0] for row in shares] or [math.nan])
        (worst, where), what = first(shares), f"Share of the floor in the sweep, {SIZE_NAMES[size]}"
        yield at_least(f"{what}: median", median, 0.85)
        yield at_least(f"{what}: worst", worst, 0.5, where)

    for name in ("sum", "motion"):
        warm = results.host.at(f"warm_{name}", "64x64")
        where = f"({micros(warm['gridfuse'])} µs)" if warm else ""
        what = f"A warm `{name}` on 64x64, over a bare launch and wait"
        yield at_most(what, warm["gridfuse"] / warm["floor"], 1.25, where)
    item = results.host.at("warm_batch", "64x64")["gridfuse"]
    yield at_most("The host's time for each item of a warm batch of 64, µs", item, 3)
    from_rust, from_python = (
        results.host.at("warm_motion", "64x64")["gridfuse"],
        results.python.at("warm_motion", "64x64"),
    )
    for built, what, most in [("once", "once", 15), ("each", "for each call", 50)]:
        excess = {library: from_python[f"{library}-{built}"] - from_rust for library in ("torch", "cupy")}
        time, where = worst_of(excess, max)
        yield at_most(f"What Python adds to a warm `motion` that is built {what}, µs", time, most, where)
    cold, streamed = results.host.at("first_motion", UHD), results.host.at("streamed_motion", UHD)
    yield at_most("First call of `motion`, ms", cold["compiled"] / 1e3, 200)
    yield at_most("The same from the disk cache, ms", cold["from_disk"] / 1e3, 5)
    for name, size, limit in FIRST_CALLS:
        what, millis = f"First call of `{name}`, ms", results.host.at(f"first_{name}", size)["compiled"] / 1e3
        yield at_most(what, millis, limit) if limit else untargeted(what, millis)
    rate = streamed["floor"] / streamed["gridfuse"]
    yield at_least("Rate of frames from the host through `motion`, over a bare pinned copy", rate, 0.9)

    for device, timings in [("GPU", results.scaling), ("CPU", results.scaling_cpu)]:
        growth, where = first(reversed(ratios(timings, "tenfold")))
        yield at_most(f"Time for ten times the pixels on the {device}, at worst", growth, 11, where)
    against = ratios(results.cpu, "opencv")
    speed, where = first(row for row in against if row[1] in CPU_PIPELINES)
    yield at_least("CPU speed over OpenCV on `motion`, `edges` and `sharpness`, at worst", speed, 0.5, where)
    speed, where = first(row for row in against if row[1] in CPU_VOCABULARY)
    yield at_least("The same on stencils, resampling, batches, lists and inspection", speed, 0.7, where)
    speed, where = first(row for row in against if row[1] not in CPU_PIPELINES | CPU_VOCABULARY)
    yield at_least("The same on the other workloads", speed, 0.25, where)
    seconds = results.rebuild.at("rebuild", "release")["gridfuse"] / 1e6
    yield at_most("Rebuild of a release program that holds `motion`, s", seconds, 5)
