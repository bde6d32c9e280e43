"""Files of `workload<TAB>size<TAB>peer<TAB>microseconds` lines."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

LARGE, UHD_8K, UHD, FULL_HD = "16384x16384", "7680x4320", "3840x2160", "1920x1080"


class Times(dict[str, float]):
    """Microseconds by peer. One that was not measured is NaN, and so is all that is computed from it."""

    def __missing__(self, peer: str) -> float:
        return math.nan


@dataclass
class Timings:
    rows: dict[tuple[str, str], Times] = field(default_factory=dict)
    # The hardware and the versions.
    setup: list[str] = field(default_factory=list)
    # Each workload and peer whose result differed from the reference.
    wrong: set[tuple[str, str]] = field(default_factory=set)

    def at(self, workload: str, size: str) -> Times:
        return self.rows.get((workload, size), Times())

    def having(self, peer: str) -> list[tuple[str, str, Times]]:
        return [(workload, size, times) for (workload, size), times in self.rows.items() if peer in times]


def records(path: Path, width: int) -> Iterator[tuple[list[str], float]]:
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line and not line.startswith("#"):
            *names, value = line.split("\t")
            if len(names) != width - 1 or not re.fullmatch(r"\d+(\.\d+)?", value) or float(value) == 0:
                raise ValueError(f"{path}:{number}: expected {width} fields that end in a positive number: {line!r}")
            yield names, float(value)


def read(*paths: Path) -> Timings:
    """A file that does not exist has no rows."""
    timings = Timings()
    for path in filter(Path.exists, paths):
        for (workload, size, peer), micros in records(path, 4):
            timings.rows.setdefault((workload, size), Times())[peer] = micros
        text = path.read_text()
        timings.setup = list(dict.fromkeys(timings.setup + re.findall(r"^# setup: (.*)", text, re.MULTILINE)))
        timings.wrong.update(re.findall(r"^# (\S+) (\S+) differs from the reference", text, re.MULTILINE))
    return timings


@dataclass
class Results:
    gpu: Timings
    host: Timings
    sweep: Timings
    chain: Timings
    scaling: Timings
    staged: Timings
    cliffs: Timings
    cpu: Timings
    scaling_cpu: Timings
    staged_cpu: Timings
    opencl: Timings
    python: Timings
    dask: Timings
    rebuild: Timings

    @classmethod
    def read(cls, folder: Path) -> "Results":
        if not folder.is_dir():
            raise ValueError(f"{folder} is not a folder")
        return cls(*(read(folder / f"{part}.tsv") for part in cls.__annotations__))


def micros(value: float) -> str:
    return "" if math.isnan(value) else f"{value:,.{1 if value < 100 else 0}f}"
