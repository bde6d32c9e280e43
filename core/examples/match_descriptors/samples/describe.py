#!/usr/bin/env python3
"""Writes the ORB descriptors of a photograph and of a turned copy, and the matches that OpenCV's ratio test keeps.

The photograph is the `inspect` example's, by Rachel Michetti (CC0). Needs `opencv-python-headless` 5.
"""

from pathlib import Path

import cv2
import numpy as np

HERE = Path(__file__).parent


def main() -> None:
    photo = cv2.imread(str(HERE / "../../inspect/coffee.png"), cv2.IMREAD_GRAYSCALE)
    assert photo is not None
    turned = cv2.warpAffine(photo, cv2.getRotationMatrix2D((300, 200), 20, 0.9), (600, 400))
    query, train = (cv2.ORB.create(150).detectAndCompute(view, None)[1] for view in (photo, turned))
    np.save(HERE / "orb_query.npy", query)
    np.save(HERE / "orb_train.npy", train)
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(query, train, 2)
    clear = [best for best, second in pairs if best.distance < 0.75 * second.distance]
    (HERE / "matches.tsv").write_text("".join(f"{m.queryIdx}\t{m.trainIdx}\t{m.distance:g}\n" for m in clear))


if __name__ == "__main__":
    main()
