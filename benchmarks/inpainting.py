"""Filling known holes, against PyPatchMatch and OpenCV. Ours is timed with its file reading."""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity

import facade_gis
from benchmarks.data import grids, read, sets_at_hand, table
from benchmarks.scoring import psnr
from facade_gis.core.arrays import Array, Bytes


def hole_among(windows: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Bytes:
    """Draw an ellipse over 5 to 15% of the picture, centred among these windows."""
    while True:
        radius, stretch = (
            np.sqrt(rng.uniform(0.05, 0.15) * shape[0] * shape[1] / np.pi),
            rng.uniform(0.8, 1.25),
        )
        centre = rng.uniform(windows[:, :2].min(0), windows[:, 2:].max(0)).astype(int).tolist()
        axes = int(radius * stretch), int(radius / stretch)
        hole = cv2.ellipse(np.zeros(shape[:2], np.uint8), centre, axes, 0, 0, 360, 1, -1)
        if hole.mean() >= 0.05:
            return hole


def patch_match_if_built() -> dict[str, Callable[[Bytes, Bytes], Bytes]]:
    with suppress(ImportError):
        from patchmatch import patch_match

        if patch_match.patchmatch_available:
            return {"PyPatchMatch": partial(patch_match.inpaint, patch_size=3)}
    print("PyPatchMatch is left out, since it is not installed or could not be compiled.\n")
    return {}


def run(split: str) -> None:
    rng, measured = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "holed.tif"), Path(scratch, "hole.tif")
        methods = {
            "facade_gis": lambda *_: (
                facade_gis.inpaint(files[0], mask=files[1]).rasters["inpainted"].rgb
            ),
            **patch_match_if_built(),
            "OpenCV Telea": lambda image, hole: cv2.inpaint(image, hole, 3, cv2.INPAINT_TELEA),
        }
        for picture, windows in grids(sets_at_hand(), split):
            image = read(picture)[0]
            for hole in [hole_among(windows, image.shape, rng) for _ in range(2)]:
                holed, inside = image * (1 - hole[..., None]), hole > 0
                for array, path in zip((holed, hole), files, strict=True):
                    Image.fromarray(array).save(path)
                for method, fill in methods.items():
                    if method not in measured:
                        fill(holed, hole)  # warm up
                    start = time.perf_counter()
                    filled = fill(holed, hole)
                    seconds = time.perf_counter() - start
                    ssim = structural_similarity(image, filled, channel_axis=2, full=True)[1][
                        inside
                    ].mean()
                    measured.setdefault(method, []).append(
                        (psnr(image, filled, inside), ssim, seconds)
                    )
    means = {method: np.mean(values, axis=0) for method, values in measured.items()}
    rows = [
        [m, f"{p:.1f}", f"{s:.3f}", f"{t:.3f}", f"{t / means['facade_gis'][2]:.1f}"]
        for m, (p, s, t) in means.items()
    ]
    table(
        [f"{len(measured['facade_gis'])} holes", "PSNR, dB", "SSIM", "Seconds", "Time over ours"],
        rows,
    )
