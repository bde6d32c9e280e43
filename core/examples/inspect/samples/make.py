#!/usr/bin/env python3
"""Writes one small scene in the formats that `inspect` reads, with Pillow: not the library that reads them.

The scene has 32 rows and 48 columns, in flat blocks of 16x16 that survive JPEG:

    black  brown  teal
    gray   white  brown
"""

from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).parent
BLACK, BROWN, TEAL, GRAY, WHITE = (0, 0, 0), (150, 100, 50), (40, 160, 170), (128, 128, 128), (255, 255, 255)
ORIENTATION = 0x0112


def main() -> None:
    blocks = np.array([[BLACK, BROWN, TEAL], [GRAY, WHITE, BROWN]], np.uint8)
    scene = Image.fromarray(blocks.repeat(16, 0).repeat(16, 1))
    scene.save(HERE / "rgb.png")
    scene.convert("L").save(HERE / "gray.png")
    scene.quantize(5).save(HERE / "palette.png")
    scene.save(HERE / "rgb.tiff", compression="tiff_lzw")
    scene.save(HERE / "lossless.webp", lossless=True)
    scene.save(HERE / "lossy.webp", quality=95)
    scene.save(HERE / "progressive.jpg", quality=95, subsampling=0, progressive=True)
    scene.convert("CMYK").save(HERE / "cmyk.jpg", quality=95, subsampling=0)

    # As a phone held upright stores it: on its side, with a tag that says how to turn it.
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    scene.transpose(Image.Transpose.ROTATE_90).save(HERE / "rotated.jpg", quality=95, subsampling=0, exif=exif)

    alpha = Image.new("L", scene.size, 200)
    alpha.paste(0, (0, 0, 16, 16))
    Image.merge("RGBA", (*scene.split(), alpha)).save(HERE / "alpha.png")
    Image.merge("LA", (scene.convert("L"), alpha)).save(HERE / "gray_alpha.png")

    # 1 and 65,534 are not clipped, though they would be in 8 bits.
    levels = np.array([[1, 1000, 30000], [40000, 65534, 65535]], np.uint16)
    deep = Image.fromarray(levels.repeat(16, 0).repeat(16, 1))
    deep.save(HERE / "gray16.png")
    deep.save(HERE / "gray16.tiff", compression="tiff_adobe_deflate")


if __name__ == "__main__":
    main()
