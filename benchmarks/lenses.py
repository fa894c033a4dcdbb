"""Proportions from photos that were cropped or zoomed, and so have a misleading focal length."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

import facade_gis
from benchmarks.data import percent, pictures, read, sets_at_hand, table
from benchmarks.rectify import tilts_and_aspect
from facade_gis.drawing.cameras import photograph

#: The share of a 4:3 frame's width and height that is kept, the zoom's tag, and the lens's.
CASES = {
    "Whole frame": (1, 1, 1, 26),
    "16:9": (1, 0.75, 1, 26),
    "1:1": (0.75, 1, 1, 26),
    "Zoom of 2, not in the focal length": (0.5, 0.5, 2, 26),
    "Zoom of 2, in the focal length": (0.5, 0.5, 2, 52),
    "Cropped to 70%, with no tag": (0.7, 0.7, 1, 26),
}


def run(split: str) -> None:
    rng, found = np.random.default_rng(0), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "photo.jpg")
        for picture in (p for name in sets_at_hand() for p in pictures(name, split)[:15]):
            image, angles = read(picture)[0], tuple(rng.uniform((-45, 0, -5), (45, 30, 5)))
            box = np.multiply((0, 0, 1, 1), image.shape[1::-1] * 2)
            for name, (across, down, zoom, stated) in CASES.items():
                size = (
                    round(1200 * across / max(across, down)),
                    round(900 * down / max(across, down)),
                )
                lens = 26 * np.hypot(4, 3) / np.hypot(4 * across, 3 * down)
                shot = photograph(
                    image, tuple(box), angles, focal_length=lens, size=size, fill=0.95
                )
                tags = Image.Exif()
                tags.get_ifd(IFD.Exif).update(
                    {Base.FocalLengthIn35mmFilm: stated, Base.DigitalZoomRatio: zoom}
                )
                Image.fromarray(shot.image).save(path, quality=92, exif=tags)
                report = facade_gis.rectify(path).report
                error = tilts_and_aspect(report["homography"] @ shot.homography, tuple(box))[1]
                found[name].append((error, "proportions" in " ".join(report["doubts"])))
    rows = []
    for name, figures in found.items():
        errors, doubted = np.array(figures).T
        silent = (errors > 0.05) & (doubted == 0)
        rows.append([name, f"{100 * np.median(errors):.1f}", percent(doubted), percent(silent)])
    table(["Photo", "Median aspect error, %", "With doubts, %", "Over 5% off with none, %"], rows)
