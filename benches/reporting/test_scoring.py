"""The rules of scoring, through `peers/score`. Our times are made up, and the recorded ones are the project's."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from . import PEERS
from .scoring import Scorer, targets
from .timings import Timings

MET = "sum_f32 3840x2160 gridfuse 10", "sum_f32 3840x2160 cub 12"


class Scoring(unittest.TestCase):
    def setUp(self) -> None:
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "gpu.tsv"

    def run_score(self) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-B", str(PEERS / "score"), str(self.file)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def score(self, *rows: str) -> tuple[int, list[str]]:
        """The exit status, and the lines without their padding."""
        self.file.write_text("\n".join(row if row.startswith("#") else row.replace(" ", "\t") for row in rows))
        done = self.run_score()
        self.assertEqual(done.stderr, "")
        return done.returncode, [" ".join(line.split()) for line in done.stdout.splitlines()]

    def test_a_peer_of_the_run_replaces_its_recorded_row_even_if_slower(self) -> None:
        status, lines = self.score("top_k 3840x2160 gridfuse 40", "top_k 3840x2160 cub 80")
        self.assertIn("top_k 3840x2160 40.0 us 2.00x cub target 1.8 ok", lines)
        self.assertNotIn("recorded", "".join(lines))
        self.assertEqual(status, 0)

    def test_a_peer_that_did_not_run_is_recorded_and_marked(self) -> None:
        status, lines = self.score("top_k 3840x2160 gridfuse 40", "top_k 3840x2160 torch 200")
        self.assertIn("top_k 3840x2160 40.0 us 1.55x cub target 1.8 SHORT (recorded peer)", lines)
        self.assertIn("recorded peers are from peers_h100.tsv: NVIDIA H100 80GB HBM3, driver 580.178.04", lines)
        self.assertEqual((status, lines[-1]), (1, "0 of 1 speed targets met"))

    def test_a_target_without_our_row_is_neither_met_nor_missed(self) -> None:
        status, lines = self.score(*MET, "top_k 3840x2160 cub 80")
        self.assertIn("top_k 3840x2160 not measured", lines)
        self.assertIn(f"{len(targets()) - 1} of {len(targets())} speed targets not measured", lines)
        self.assertEqual((status, lines[-1]), (0, "1 of 1 speed targets met"))

    def test_a_run_fails_without_peers_or_without_rows(self) -> None:
        status, lines = self.score(*MET, "mandelbrot 1920x1080 gridfuse 10")
        self.assertIn("mandelbrot 1920x1080 not measured (no peer)", lines)
        self.assertEqual((status, lines[-1]), (1, "1 of 1 speed targets met"))
        self.assertEqual(self.score()[0], 1)

    def test_each_target_of_edges_keeps_its_own_peers(self) -> None:
        _, lines = self.score(*(f"edges 3840x2160 {row}" for row in ("gridfuse 10", "jax 90", "halide-packed 11")))
        self.assertIn("edges 3840x2160 10.0 us 9.00x jax target 4.0 ok", lines)
        self.assertIn("edges 3840x2160 10.0 us 1.10x halide-packed target 1.2 SHORT", lines)

    def test_a_wrong_result_does_not_count(self) -> None:
        _, lines = self.score(
            "compact 3840x2160 gridfuse 10",
            "# compact torch differs from the reference: mean error 3",
            "compact 3840x2160 torch 1",
            "compact 3840x2160 cub 20",
        )
        self.assertIn("compact 3840x2160 10.0 us 2.00x cub target 1.4 ok", lines)

    def test_a_peer_outside_a_graph_counts_by_its_kernels(self) -> None:
        rows = "gridfuse 100", "cvcuda/wall 150", "cvcuda/kernels 210"
        _, lines = self.score(*(f"label4 3840x2160 {row}" for row in rows))
        self.assertIn("label4 3840x2160 100.0 us 2.10x cvcuda/kernels target 2 ok", lines)

    def test_the_recorded_peers_are_those_that_the_targets_were_set_against(self) -> None:
        peers = {score.workload: (score.peer.name, score.peer.micros) for score in Scorer(Timings()).of_targets()}
        self.assertEqual(peers["edges"], ("halide-packed", 17.78))  # not the form that leaves out the count
        self.assertEqual(peers["label"], ("cucim/kernels", 2816.91))  # not NPP, whose answer is wrong
        self.assertEqual(peers["canny"], ("npp/kernels", 135.85))  # whose difference is tolerated

    def test_a_missing_file_is_named(self) -> None:
        done = self.run_score()
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "^score: .*gpu.tsv")

    def test_a_target_with_an_unknown_peer_is_named(self) -> None:
        self.file.write_text("# a note\nedges\t3840x2160\t1.2\thalid\n")
        with self.assertRaisesRegex(ValueError, "gpu.tsv:2"):
            targets(self.file)
