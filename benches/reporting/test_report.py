"""Run with `python3 -m unittest discover --top-level-directory benches --start-directory benches/reporting`."""

import shutil
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from . import ROOT, pages

# Made up, to give each kind of verdict.
FILES = {
    "gpu": """# setup: Some card, driver 1
        sum_f32 3840x2160 gridfuse 10
        sum_f32 3840x2160 lone 11.5
        sum_f32 3840x2160 unfused 9
        sum_f32 3840x2160 floor 8
        sum_f32 3840x2160 limit 1
        sum_f32 3840x2160 cub 12
        sum_f32 3840x2160 jax 11
        motion 3840x2160 gridfuse 20
        motion 3840x2160 cub 40
        motion_user 3840x2160 gridfuse 21
        crops 64x224x224 gridfuse 20
        crops 64x224x224 torch 600
        mandelbrot 1920x1080 gridfuse 11
        mandelbrot 1920x1080 plain 10
        edges 3840x2160 gridfuse 20
        edges 3840x2160 jax 100""",
    "sweep": """a 3840x2160 gridfuse 10
        a 3840x2160 floor 6
        b 3840x2160 gridfuse 10
        b 3840x2160 far_floor 1""",
    "chain": """chain_u8_1 3840x2160 gridfuse 5
        chain_u8_1 3840x2160 unfused 5""",
    "staged": """diffuse20 3840x2160 gridfuse 40
        diffuse20 3840x2160 unfused 100
        pixelate 3840x2160 gridfuse 30
        pixelate 3840x2160 unfused 10
        chain0 3840x2160 gridfuse 12
        chain0 3840x2160 unfused 10
        chain1 3840x2160 gridfuse 5
        chain1 3840x2160 unfused 10""",
    "cliffs": """hist65536 3840x2160 random 100
        hist65536 3840x2160 black 130
        gaussian_u8 3840x2160 usual 10
        gaussian_u8 3840x2160 1_cols 30
        moving_area 3840x2160 kernels 4""",
    "host": "warm_motion 64x64 gridfuse 10",
    "python": """warm_motion 64x64 torch-once 22
        warm_motion 64x64 cupy-once 27
        detect_batch 16x640x640 torch.compile/wall 900""",
    "dask": """gigapixel_2 9x9 gridfuse 2000000
        gigapixel_2 9x9 dask-image 9000000""",
    "scaling": """a 3840x2160 gridfuse 1
        a 3840x2160 tenfold 12
        b 3840x2160 gridfuse 1
        b 3840x2160 tenfold 9""",
}


class Drawing(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.root / "docs").mkdir()
        self.page = Path(shutil.copy(ROOT / "docs/performance.md", self.root / "docs"))
        for part, text in FILES.items():
            lines = (line if line.startswith("#") else "\t".join(line.split()) for line in text.splitlines())
            (self.root / f"{part}.tsv").write_text("\n".join(lines))

    def test_the_tables_follow_from_the_times(self) -> None:
        pages.draw(self.root, self.root)
        for row in [
            "4 of 6 targets are met. Another ",
            "| `sum_f32` | 4K | 10.0 | 11.5 | 9.0 | 8.0 | 80% | 11.0 JAX | 1.10 | 0.95 | yes |",
            "| 40.0 CUB | 2.00 | 2.3 | **no** |",
            "| 10.0 plain CUDA | 0.91 | 0.8334 | yes |",
            "| 4.5 | not measured |",
            "| `edges` | 4K | 20.0 |  |  |  |  | 95.0 torch.compile (recorded) | 4.75 | 4 | yes |",
            "| `edges` | 4K | 20.0 |  |  |  |  | 17.8 Halide (recorded) | 0.89 | 1.2 | **no** |",
            "| `top_k` | 4K |  |  |  |  |  | 61.9 CUB (recorded) |  | 1.8 | not measured |",
            "| 0.90 (`sum_f32`) | at least 0.98 | **no** |",
            "`motion_user` over `motion`, 4K | 0.95 | at least 0.9 | yes |",
            "4K: worst | 0.60 (`a`) | at least 0.5 | yes |",
            "| `b` | arithmetic | 10.0 | 10% |",
            "random chains | 1.20 (`chain0`) | at most 1.1 | **no** |",
            "| `diffuse20` | 40.0 | 0.40 |  |  |",
            "| 130.00 (`black`) | at most 120 | **no** |",
            "| 3.00 (`1_cols`) | at most 5 | yes |",
            "under `Area` | 4.00 | at most 4 | yes |",
            "| 12.00 (`a`) | at most 11 | **no** |",
            "built once, µs | 17.00 (`cupy`) | at most 15 | **no** |",
            "| torch.compile, a frame at a time | 900 |  |",
            "| 2 | 2.0 | 9.0 | 4.50 |",
        ]:
            self.assertIn(row, self.page.read_text())
        for chart, label in [
            ("workloads", "30.00× PyTorch"),
            ("workloads", "0.89× Halide (recorded)"),
            ("fusion", "The gain from fusion"),
        ]:
            self.assertIn(label, ElementTree.parse(self.root / f"docs/{chart}.svg").getroot().itertext())

    def test_a_broken_line_is_named(self) -> None:
        (self.root / "cpu.tsv").write_text("# a note\nmotion\t4k\tgridfuse\n")
        with self.assertRaisesRegex(ValueError, "cpu.tsv:2"):
            pages.draw(self.root, self.root)

    def test_the_docs_have_the_figures_of_the_results(self) -> None:
        if not (ROOT / "benches/results").exists():
            self.skipTest("there is no benches/results")
        pages.draw(ROOT / "benches/results", self.root)
        self.assertEqual(self.page.read_text(), (ROOT / "docs/performance.md").read_text(), "run `benches/report draw`")
