"""Each command on an ArtDeco picture, as it is and enlarged, with all files written."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from PIL import Image

import facade_gis
from benchmarks.data import pictures, table

COMMANDS = ("parse", "classify", "symmetry", "lattice", "inpaint", "repeat")


def seconds(job: Callable[[], object], repeats: int) -> float:
    job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)


def command_line(*arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "facade_gis", *map(str, arguments)], check=True, capture_output=True
    )


def usual_picture(split: str) -> Path:
    by_size = sorted(pictures("artdeco", split), key=lambda path: Image.open(path).width)
    return by_size[len(by_size) // 2]


def run(split: str) -> None:
    usual = usual_picture(split)
    with tempfile.TemporaryDirectory() as out, Image.open(usual) as image:
        larger = [Path(out, f"{factor}.jpg") for factor in (10, 100)]
        for path in larger:
            image.resize([round(side * int(path.stem) ** 0.5) for side in image.size]).save(
                path, quality=90
            )
        rows = []
        for name in COMMANDS:
            base, *more = (
                seconds(partial(getattr(facade_gis, name), path, out), repeats)
                for path, repeats in zip([usual, *larger], (9, 3, 1), strict=True)
            )
            whole = seconds(partial(command_line, name, usual, "--out", out), 3)
            rows.append(
                [name, f"{base:.3f}", *(f"{time / base:.1f}" for time in more), f"{whole:.2f}"]
            )
        size = "{} x {}".format(*image.size)
        table(
            [
                "Command",
                f"Library, {size}, s",
                "10 x the pixels, ratio",
                "100 x, ratio",
                "Command line, s",
            ],
            rows,
        )
    print(f"`--help`: {seconds(partial(command_line, '--help'), 3):.2f} s")
