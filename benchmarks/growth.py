"""Time and memory on large inputs: towers, orthophotos, batches and city models."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import facade_gis
from benchmarks.data import city_file, pictures, table
from benchmarks.scoring import boxes_of, has_partner
from benchmarks.speed import enlarged, timed, usual_picture
from facade_gis.core.classes import Label
from facade_gis.drawing import Design, draw_facade
from tests.city_samples import (
    city_gml,
    city_json_sequence,
    on_south_wall,
    saved_openings,
    trial_openings,
)

SHAPES = {
    "Block": Design(bays=("window",) * 12, floors=9, top="flat"),
    "Tower": Design(bays=("window",) * 18, floors=60, top="flat"),
    "200 m street front": Design(bays=("window",) * 90, bay_width=2.25, floors=12, top="flat"),
}


def measured(*arguments: object) -> tuple[float, float, float]:
    """Return a command's seconds, and the peak megabytes of its own process and of any worker."""
    start, peaks = time.perf_counter(), [0, 0]
    process = psutil.Popen(
        [sys.executable, "-m", "facade_gis", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            now = (
                process.memory_info().rss,
                max((c.memory_info().rss for c in process.children()), default=0),
            )
            peaks = np.maximum(peaks, now)
        time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peaks[0] / 1e6, peaks[1] / 1e6


def run(split: str, scale: int = 1) -> None:
    parts: tuple[Callable[[str, Path, int], None], ...] = (many_windows, batches, cities)
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            part(split, Path(scratch), scale)


def many_windows(split: str, folder: Path, _: int) -> None:
    rows = []
    facade_gis.parse(usual_picture(split), folder)
    for name, design in SHAPES.items():
        scene, path = draw_facade(design, pixels_per_metre=20), folder / "drawn.png"
        Image.fromarray(scene.image).save(path)
        true = np.array([box for kind, box in scene.openings if kind == Label.WINDOW])
        start = time.perf_counter()
        found = boxes_of(facade_gis.parse(path, folder))
        taken, hits = time.perf_counter() - start, has_partner(true, found).sum()
        rows.append([name, len(true), len(true) - hits, len(found) - hits, f"{taken:.2f}"])
    table(["Drawn façade", "Windows", "Lost", "Extra", "Seconds"], rows)
    large = enlarged(Image.open(usual_picture(split)), 100, folder / "large.jpg")
    taken, memory, _ = measured("parse", large, "--out", folder)
    table(["parse of 100 megapixels, s", "Memory, MB"], [[f"{taken:.1f}", f"{memory:.0f}"]])


def batches(split: str, folder: Path, scale: int) -> None:
    sources, rows = pictures("artdeco", split), []
    for count in (50 * scale, 500 * scale):
        (home := folder / str(count)).mkdir()
        for number in range(count):
            (home / f"{number}.jpg").symlink_to(sources[number % len(sources)])
        command = partial(measured, "parse", home, "--out", folder / f"out{count}")
        (taken, own, worker), (again, _, _) = command(), command()
        rows.append([count, f"{count / taken:.1f}", f"{own:.0f}", f"{worker:.0f}", f"{again:.1f}"])
    table(["Pictures", "A second", "Main process, MB", "A worker, MB", "Running again, s"], rows)


def cities(_: str, folder: Path, scale: int) -> None:
    model = city_file("rotterdam", "3-20-DELFSHAVEN.city.json")
    openings, count = trial_openings(model, folder / "trial.gpkg")
    taken = timed(partial(facade_gis.enrich, model, folder / "rotterdam.json", openings=openings))
    table(["Openings cut into Rotterdam's 853 buildings", "Seconds"], [[count, f"{taken:.1f}"]])
    rows = []
    writers = {"gml": partial(city_gml, image="front.png"), "jsonl": city_json_sequence}
    for suffix, write in writers.items():
        for houses in (2400 * scale, 24_000 * scale):
            model = write(folder / f"terrace.{suffix}", houses=houses)
            windows = [
                ("window", on_south_wall(10 * n + 2, 1, 10 * n + 3, 2))
                for n in range(0, houses, 10)
            ]
            drawn = saved_openings(folder / "drawn.gpkg", windows)
            taken, memory, _ = measured(
                "enrich", model, "--openings", drawn, "--out", folder / f"out.{suffix}"
            )
            rows.append(
                [
                    suffix,
                    houses,
                    f"{model.stat().st_size / 1e6:.0f}",
                    f"{taken:.1f}",
                    f"{memory:.0f}",
                ]
            )
    table(["Format", "Buildings, a tenth of them cut", "File, MB", "Seconds", "Memory, MB"], rows)
