"""Each command on an ArtDeco picture, as it is and enlarged, with all files written."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

import facade_gis
from benchmarks.data import pictures, table
from facade_gis.drawing.cameras import photograph

COMMANDS = ("parse", "rectify", "place", "classify", "symmetry", "lattice", "inpaint", "repeat")
MEGAPIXELS = (0.25, 2.5, 25)


def seconds(job: Callable[[], object], repeats: int) -> float:
    job()
    return median(timed(job) for _ in range(repeats))


def timed(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def command_line(*arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "facade_gis", *map(str, arguments)], check=True, capture_output=True
    )


def usual_picture(split: str) -> Path:
    by_size = sorted(pictures("artdeco", split), key=lambda path: Image.open(path).width)
    return by_size[len(by_size) // 2]


def enlarged(image: Image.Image, megapixels: float, path: Path) -> Path:
    zoom = (megapixels * 1e6 / image.width / image.height) ** 0.5
    image.resize([round(side * zoom) for side in image.size]).save(path, quality=90)
    return path


def inputs(
    split: str, folder: Path, sizes: tuple[float, ...] = MEGAPIXELS
) -> dict[str, list[Path]]:
    """Write the usual picture, and an oblique photo of it, in several sizes."""
    flat = Image.open(usual_picture(split))
    photo = Image.fromarray(
        photograph(
            np.array(flat), (0, 0, *flat.size), (30, 20, 2), size=(870, 1150), fill=0.95
        ).image
    )
    return {
        name: [enlarged(image, size, folder / f"{name}-{size}.jpg") for size in sizes]
        for name, image in (("flat", flat), ("photo", photo))
    }


def run(split: str) -> None:
    from benchmarks.reference import forward_pass

    with tempfile.TemporaryDirectory() as out:
        jobs, yardstick = (
            [partial(facade_gis.parse, path, out) for path in pictures("artdeco", split)],
            forward_pass(),
        )
        jobs[0](), yardstick()
        ours, bare = np.median([(timed(job), timed(yardstick)) for job in jobs * 3], axis=0)
        table(
            ["parse of ArtDeco pictures, median s", "Bare ResNet-18 FPN, s", "Ratio", "--help, s"],
            [
                [
                    f"{ours:.3f}",
                    f"{bare:.3f}",
                    f"{ours / bare:.2f}",
                    f"{seconds(partial(command_line, '--help'), 3):.2f}",
                ]
            ],
        )
        made, rows = inputs(split, Path(out)), []
        for name in COMMANDS:
            paths, options = (
                made["photo" if name == "rectify" else "flat"],
                {"width": 20} if name == "place" else {},
            )
            job, flags = (
                partial(getattr(facade_gis, name), **options),
                ["--width", 20] * bool(options),
            )
            library = [partial(job, path, out) for path in paths]
            whole = [partial(command_line, name, path, "--out", out, *flags) for path in paths]
            times = [
                time
                for small, *larger in (library, whole)
                for time in (seconds(small, 5), *map(timed, larger))
            ]
            rows.append([name, *(f"{time:.2f}" for time in times)])
        table(
            [
                "Command",
                *(
                    f"{way}, {size} MP"
                    for way in ("Library", "Command line")
                    for size in MEGAPIXELS
                ),
            ],
            rows,
        )
        photos = inputs(split, Path(out), (1, 24))["photo"]
        table(
            ["rectify, 1 MP, s", "24 MP, s"],
            [[f"{seconds(partial(facade_gis.rectify, path, out), 5):.3f}" for path in photos]],
        )
