"""Rectifying: façades warped by known cameras, real street photos, whole streets, Amsterdam."""

import csv
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import ExifTags, Image

import facade_gis
from benchmarks.data import DATA, SETS, percent, pictures, read, scorer, table
from facade_gis.core.arrays import Array
from facade_gis.core.classes import Label
from facade_gis.drawing.cameras import Shot, photograph, terrace
from facade_gis.io.tables import Table
from facade_gis.training.recipe.targets import extent_of, storey_pixels
from facade_gis.vision.overlap import matches
from facade_gis.vision.rectify.camera import mapped
from facade_gis.vision.rectify.facades import warped

STOREYS = (2.8, 4)  # metres; the sets have no sizes of their own


def run(split: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for part in (known_cameras, street_photos, whole_streets, amsterdam):
            part(split, Path(scratch, "photo.jpg"))


def shot(
    wall: Array,
    box: tuple[float, ...],
    rng: np.random.Generator,
    path: Path,
    fill: float,
    tagged: bool = False,
) -> Shot:
    angles, lens = rng.uniform((-45, 0, -5), (45, 30, 5)), rng.integers(26, 43)
    taken = photograph(wall, box, tuple(angles), focal_length=int(lens), fill=fill)
    tags = Image.Camera()
    if tagged:
        tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = int(lens)
    Image.fromarray(taken.image).save(path, quality=92, exif=tags)
    return taken


def tilts_and_aspect(homography: Array, box: tuple[float, ...]) -> tuple[Array, float]:
    """The degrees by which a box's sides come out askew, and the error of its proportions."""
    x0, y0, x1, y1 = box
    corners = mapped(homography, np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]))
    sides = abs(np.roll(corners, -1, 0) - corners)
    width, height = np.hypot(*sides.T).reshape(2, 2).mean(0)
    tilts = np.degrees(np.arctan2(sides.min(1), sides.max(1)))
    return tilts, abs(width / height * (y1 - y0) / (x1 - x0) - 1)


def window_counts(truth: Array, labels: Array) -> Array:
    """Hits, and true plus found windows, as the scorer counts them."""
    true, found = (scorer.boxes(array == Label.WINDOW) for array in (truth, labels))
    unjudged = np.isin(truth, (Label.VOID, Label.BLIND, Label.BACKGROUND))
    found = found[(scorer.cover(found, unjudged) < 0.5) | scorer.matched(found, true, 0.5)]
    return np.array([scorer.matched(true, found, 0.5).sum(), len(true) + len(found)])


def known_cameras(split: str, path: Path) -> None:
    rng, rows, everything = np.random.default_rng(0), [], []
    for name in SETS:
        figures, counts = [], np.zeros((2, 2))
        for picture in pictures(name, split):
            image, truth = read(picture)
            taken = shot(image, (0, 0, *truth.shape[::-1]), rng, path, 0.95)
            inner = np.multiply((0.1, 0.1, 0.9, 0.9), truth.shape[::-1] * 2)
            try:
                found = [
                    facade_gis.rectify(path, focal_length=f).report["homography"]
                    for f in (taken.focal_length, None)
                ]
            except facade_gis.InputError:
                figures.append((90, 90, 1, 1))
                continue
            (tilts, known), (_, guessed) = (
                tilts_and_aspect(h @ taken.homography, inner) for h in found
            )
            figures.append((tilts.mean(), tilts.max(), known, guessed))
            flat, oblique = (
                facade_gis.parse(p).rasters["labels"].bands[0] for p in (picture, path)
            )
            back = warped(oblique, np.linalg.inv(taken.homography), truth.shape, blend=False)
            counts += [window_counts(truth, labels) for labels in (flat, back)]
        everything.append((np.array(figures), counts))
    everything.append((np.concatenate([f for f, _ in everything]), sum(c for _, c in everything)))
    for name, (figures, counts) in zip((*SETS, "all"), everything, strict=True):
        mean, worst, known, guessed = np.median(figures, axis=0)
        f1 = (f"{200 * hits / both:.1f}" for hits, both in counts)
        rows.append(
            [
                name,
                f"{mean:.2f}",
                percent(figures[:, 0] < 1),
                f"{worst:.2f}",
                f"{100 * known:.1f}",
                f"{100 * guessed:.1f}",
                *f1,
            ]
        )
    header = [
        "Set",
        "Median tilt",
        "Under 1 degree, %",
        "Median worst side",
        "Aspect error, %",
        "With no focal length",
        "F1 unwarped",
        "F1 rectified",
    ]
    table(header, rows)


def squareness(outline: Array) -> float:
    """A shape's share of its upright bounding box."""
    return cv2.contourArea(outline.astype(np.float32)) / np.ptp(outline, axis=0).prod()


def street_photos(split: str, _: Path) -> None:
    before, after, better, refused = [], [], [], 0
    for picture in pictures("street", split):
        try:
            result = facade_gis.rectify(picture)
        except facade_gis.InputError:
            refused += 1
            continue
        windows = (read(picture)[1] == Label.WINDOW).view(np.uint8)
        found = cv2.findContours(windows, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        outlines = [cv2.convexHull(c)[:, 0] + 0.5 for c in found if cv2.contourArea(c) > 300]
        homography, size = (
            np.array(result.report["homography"]),
            result.rasters["rectified"].shape[::-1],
        )
        pairs = [
            (o, m)
            for o in outlines
            if (abs((m := mapped(homography, o)).mean(0) / size - 0.5) < 0.5).all()
        ]
        if pairs:
            old, new = np.array([[squareness(shape) for shape in pair] for pair in pairs]).T
            (
                before.extend(old),
                after.extend(new),
                better.append(np.median(new) > np.median(old) - 0.01),
            )
    figures = [f"{np.median(values):.3f}" for values in (before, after)]
    table(
        [
            "Refused",
            "Median fill of the box, before",
            "After",
            "Over 0.85 before, %",
            "After, %",
            "Photos no worse, %",
        ],
        [
            [
                refused,
                *figures,
                *(percent(np.array(v) > 0.85) for v in (before, after)),
                percent(better),
            ]
        ],
    )


def houses(split: str, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Yield each façade cut to its labelled extent, at 28 pixels a metre."""
    for picture in (p for name in SETS for p in pictures(name, split)):
        image, truth = read(picture)
        (left, right, base), zoom = (
            extent_of(truth),
            28 * rng.uniform(*STOREYS) / storey_pixels(truth),
        )
        yield tuple(
            cv2.resize(array[:base, left:right], None, fx=zoom, fy=zoom, interpolation=how)
            for array, how in ((image, cv2.INTER_AREA), (truth, cv2.INTER_NEAREST_EXACT))
        )


def errors_in_metres(
    placed: facade_gis.Result, homography: Array, truth: Array
) -> list[tuple[float, float]]:
    """Return the offset and size error of each window found. `homography` is from the labels."""
    labels = facade_gis.parse(placed.folder / "placed.tif").rasters["labels"].bands[0]
    true, found = (scorer.boxes(array == Label.WINDOW) for array in (truth, labels))
    metres, errors = placed.report["length_m"] / labels.shape[1], []
    # Pair them on the picture, so that a façade that was placed wrongly counts in full.
    for box, seen in zip(true, mapped(homography, true.reshape(-1, 2)).reshape(-1, 4), strict=True):
        for other in found[matches(seen[None], found, 0.5)]:
            ours = np.reshape((other - (0, len(labels)) * 2) * metres, (2, 2))
            theirs = np.reshape((box - (0, len(truth)) * 2) / 28, (2, 2))
            size = np.ptp(ours, axis=0) / np.ptp(theirs, axis=0)
            errors.append((np.hypot(*(ours - theirs).mean(0)), abs(size - 1).mean()))
    return errors


def whole_streets(split: str, path: Path) -> None:
    rng = np.random.default_rng(0)
    row, wrong, flagged = list(houses(split, rng)), [], []
    oblique, level, cropped = [], [], []
    for number, (image, truth) in enumerate(row):
        street, (_, box, _) = terrace(
            [row[number - 1][0], image, row[(number + 1) % len(row)][0]], rng
        )
        taken = shot(street, box, rng, path, 0.8, tagged=True)
        placed = facade_gis.place(path, path.parent, width=truth.shape[1] / 28)
        in_street = np.array([[1, 0, box[0]], [0, 1, box[1]], [0, 0, 1]])
        homography = placed.report["homography"] @ taken.homography @ in_street
        ends = mapped(homography, np.array([(0, len(truth)), truth.shape[::-1]]))[:, 0]
        wrong.append(abs(ends / placed.rasters["placed"].shape[1] - (0, 1)).max() > 0.05)
        flagged += [bool(placed.report["doubts"])] * int(wrong[-1])
        oblique += errors_in_metres(placed, homography, truth)
        taken = photograph(street, box, (0, 0, 0), fill=0.8)
        for errors, pixels, onto in (
            (level, taken.image, taken.homography @ in_street),
            (cropped, image, np.eye(3)),
        ):
            Image.fromarray(pixels).save(path, quality=92)
            placed = facade_gis.place(path, path.parent, width=truth.shape[1] / 28)
            errors += errors_in_metres(placed, placed.report["homography"] @ onto, truth)
    views = {
        "Oblique, in a street": oblique,
        "Head-on, in a street": level,
        "Head-on and cropped": cropped,
    }
    rows = [
        [name, len(errors), f"{offset:.3f}", f"{100 * size:.1f}"]
        for name, errors in views.items()
        for offset, size in [np.median(errors, axis=0)]
    ]
    table(["Projection", "Windows found", "Median position error, m", "Median size error, %"], rows)
    table(
        ["An end off by over 5% of the width, %", "Of those, with doubts, %"],
        [[percent(wrong), percent(flagged)]],
    )


def amsterdam(_: str, path: Path) -> None:
    home, out = DATA / "city" / "amsterdam_facades", path.with_name("amsterdam")
    facade_gis.batch("parse", walls=home / "walls.geojson", out=out)
    walls = {row.values["wall_id"]: row for row in Table(out / "openings.gpkg", "walls").rows()}
    upright = list(Table(out / "openings.gpkg", "openings_3d").rows())
    off = max(
        shapely.distance(
            shapely.points(row.geometry.exterior.coords), walls[row.values["wall_id"]].geometry
        ).max()
        for row in upright
    )
    hits = []
    with (home / "CSV" / "output_stage2.csv").open() as file:
        for theirs in csv.DictReader(file):
            wall, ours = walls[theirs["texture_filename"]], []
            columns, rows = Image.open(home / "images" / f"{theirs['texture_filename']}.jpeg").size
            for row in upright:
                if (
                    row.values["wall_id"] == wall.values["wall_id"]
                    and row.values["class"] != "door"
                ):
                    points = np.array(row.geometry.exterior.coords)
                    x = wall.geometry.project(shapely.points(points), normalized=True) * columns
                    y = (wall.values["top_height_m"] - points[:, 2]) / 30 * rows
                    ours.append((x.min(), y.min(), x.max(), y.max()))
            hits.extend(matches(np.array(ours), np.array(json.loads(theirs["bboxes_window"])), 0.5))
    table(
        ["Farthest from its wall's plane, m", "The other detector's windows matched, %"],
        [[f"{off:.6f}", percent(hits)]],
    )
