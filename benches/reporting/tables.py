"""The Markdown for each marked region of the docs."""

from . import baselines
from .markdown import NOT_MEASURED, SIZE_NAMES, number, table, verdict
from .scoring import Scorer, tally
from .timings import FULL_HD, UHD, Results, Timings, micros


def setup(results: Results) -> str:
    parts = {
        "GPU": results.gpu,
        "Recorded peers": Scorer(results.gpu).recorded,
        "CPU device": results.cpu,
        "CPU device, against staged": results.staged_cpu,
        "Python": results.python,
        "Dask": results.dask,
        "Rebuild": results.rebuild,
    }
    rows = [[name, "; ".join(timings.setup)] for name, timings in parts.items() if timings.setup]
    return table(["Figures", "Hardware and versions"], rows)


def workloads(gpu: Timings) -> str:
    if not gpu.rows:
        return NOT_MEASURED
    scores = Scorer(gpu).of_everything()
    rows = [
        [
            f"`{score.workload}`",
            SIZE_NAMES.get(score.size, score.size),
            *(micros(score.times[form]) for form in ("gridfuse", "lone", "unfused", "floor")),
            number(score.times["floor"] / score.times["gridfuse"], ".0%"),
            f"{micros(score.peer.micros)} {score.peer.title()}".strip(),
            number(score.speed_up()),
            *([f"{float(score.target.least):g}", verdict(score.margin())] if score.target else ["", ""]),
        ]
        for score in scores
    ]
    heads = ["Workload", "Size", "Fused:", "Lone:", "Unfused:", "Floor:", "Of floor:", "Fastest peer", "Speed-up:"]
    met, missed, unmeasured = tally(scores)
    others = f" Another {unmeasured} {'is' if unmeasured == 1 else 'are'} not measured." if unmeasured else ""
    return f"{met} of {met + missed} targets are met.{others}\n\n{table([*heads, 'Target:', 'Met'], rows)}"


def staged(on_gpu: Timings, on_cpu: Timings) -> str:
    rows = []
    for name in dict.fromkeys(name for name, _ in [*on_gpu.rows, *on_cpu.rows] if not name.startswith("chain")):
        row = [f"`{name}`"]
        for times in (on_gpu.at(name, UHD), on_cpu.at(name, FULL_HD)):
            row += [micros(times["gridfuse"]), number(times["gridfuse"] / times["unfused"])]
        rows.append(row)
    return table(["Pipeline", "GPU, 4K:", "Of staged:", "CPU, 1080p:", "Of staged:"], rows)


def sweep(timings: Timings) -> str:
    sizes, rows = list(dict.fromkeys(size for _, size in timings.rows)), []
    for name in dict.fromkeys(name for name, _ in timings.rows):
        cells = [timings.at(name, size) for size in sizes]
        row = [f"`{name}`", "arithmetic" if any("far_floor" in times for times in cells) else "memory"]
        for times in cells:
            share = times.get("floor", times["far_floor"]) / times["gridfuse"]
            row += [micros(times["gridfuse"]), number(share, ".0%")]
        rows.append(row)
    heads = [head for size in sizes for head in (f"{SIZE_NAMES.get(size, size)}:", "Of floor:")]
    return table(["Pipeline", "Bound by", *heads], rows)


def cpu(timings: Timings) -> str:
    rows = [
        [f"`{name}`", micros(times["gridfuse"]), micros(times["opencv"]), number(times["opencv"] / times["gridfuse"])]
        for name, _, times in timings.having("opencv")
    ]
    return table(["Workload", "gridfuse:", "OpenCV:", "Speed-up:"], rows)


def opencl(timings: Timings, on_cuda: Timings) -> str:
    rows = [
        [f"`{name}`", micros(times["gridfuse"]), number(on_cuda.at(name, size)["gridfuse"] / times["gridfuse"])]
        for name, size, times in timings.having("gridfuse")
    ]
    return table(["Workload", "OpenCL:", "Of CUDA's speed:"], rows)


def depths(timings: Timings) -> str:
    ours, theirs = timings.at("masked_extrema", UHD), timings.at("opencv_extrema", UHD)
    rows = [[f"`{name}`", micros(own), micros(theirs[name]), number(theirs[name] / own)] for name, own in ours.items()]
    return table(["Depth", "gridfuse:", "OpenCV:", "Speed-up:"], rows)


def python(timings: Timings) -> str:
    forms = {
        "gridfuse-once": "gridfuse, with the sink built once",
        "gridfuse-each": "gridfuse, with the sink built for each call",
        "torch.compile": "torch.compile, a frame at a time",
        "torch.compile-stack": "torch.compile, with the frames stacked",
    }
    times = timings.at("detect_batch", "16x640x640")
    rows = [[what, micros(times[f"{name}/wall"]), micros(times[f"{name}/graph"])] for name, what in forms.items()]
    return table(["`detect_batch` from Python", "Called:", "In a graph:"], rows if times else [])


def dask(timings: Timings) -> str:
    rows = [
        [name.removeprefix("gigapixel_"), *(number(times[peer] / 1e6, ".1f") for peer in ("gridfuse", "dask-image"))]
        + [number(times["dask-image"] / times["gridfuse"])]
        for name, _, times in sorted(timings.having("gridfuse"))
    ]
    return table(["Workers", "gridfuse, s:", "dask-image, s:", "Speed-up:"], rows)


def regions(results: Results) -> dict[str, str]:
    return {
        "setup": setup(results),
        "workloads": workloads(results.gpu),
        "baselines": table(["Measure", "Measured", "Target", "Met"], baselines.rows(results)),
        "staged": staged(results.staged, results.staged_cpu),
        "sweep": sweep(results.sweep),
        "cpu": cpu(results.cpu),
        "opencl": opencl(results.opencl, results.gpu),
        "depths": depths(results.opencl),
        "python": python(results.python),
        "dask": dask(results.dask),
    }
