"""The peers' list of workloads, against the targets and the recorded rows. It needs no GPU and no peer."""

import sys
import unittest

import numpy as np

from . import PEERS
from .scoring import PEER_NAMES, RECORDED, library, targets
from .timings import read

sys.path.insert(0, str(PEERS))

import options
from references import noise, photo
from workloads import REFERENCES, SIZES, WORKLOADS


class Workloads(unittest.TestCase):
    def test_each_target_has_a_workload_of_its_size(self) -> None:
        both = [f"{cols}x{rows}" for rows, cols in SIZES.values()]
        for target in targets():
            if target.workload != "mandelbrot":  # its peer is in the Rust benchmark
                size = WORKLOADS[target.workload].size
                self.assertIn(target.size, [size] if size else both, target)

    def test_each_recorded_peer_can_be_run_again(self) -> None:
        programs = {peer: (PEERS / f"{peer}.cu").read_text() for peer in ("cub", "npp")}
        for (name, _), times in read(RECORDED).rows.items():
            peers = {peer for peer, source in programs.items() if f'"{name}"' in source}
            if work := WORKLOADS.get(name):
                peers |= {*work.host_timed, *work.device_timed}
            self.assertLessEqual(set(map(library, times)), peers, name)

    def test_each_peer_has_a_file_and_is_scored(self) -> None:
        peers = {peer for work in WORKLOADS.values() for peer in (*work.host_timed, *work.device_timed)}
        self.assertEqual(peers, set(options.PEERS))
        for peer in peers:
            self.assertIn(peer, PEER_NAMES)
            self.assertTrue((PEERS / f"{peer.split('.')[0]}_peer.py").exists(), peer)

    def test_the_inputs_are_those_of_the_rust_benchmark(self) -> None:
        self.assertEqual((photo().sum(), photo()[600, 700]), (1_079_616_083, 27))
        np.testing.assert_array_equal(noise(np.float32)[0, :2], np.array([0.8506242, 0.63696164], np.float32))

    def test_a_result_is_checked_against_its_reference(self) -> None:
        reference = REFERENCES["autocontrast"]
        self.assertIsNone(reference.mismatch(reference.expected[None]))
        self.assertEqual(reference.mismatch(reference.expected + 2.0), "mean error 2")
        self.assertEqual(reference.mismatch(reference.expected * np.nan), "mean error nan")
        with self.assertRaisesRegex(ValueError, "shape"):
            reference.check(reference.expected.T)
