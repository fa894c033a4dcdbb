"""Rectifying: façades warped by known cameras, real street photos, whole streets, Amsterdam."""

import ast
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
from benchmarks.data import MissingData, city_file, percent, pictures, read, sets_at_hand, table
from benchmarks.scoring import (
    Tally,
    boxes_in,
    has_partner,
    mapped,
    squareness_of_windows,
    tally_labels,
)
from facade_gis.core.arrays import Array
from facade_gis.core.classes import Label
from facade_gis.drawing.cameras import Shot, photograph, terrace
from facade_gis.training.recipe.targets import extent_of, storey_pixels

STOREYS = (2.8, 4)  # metres; the sets have no sizes of their own
AMSTERDAM_HEIGHT = 30  # metres that each of its pictures spans


def run(split: str) -> None:
    lacking = []
    with tempfile.TemporaryDirectory() as scratch:
        for part in (known_cameras, street_photos, whole_streets, amsterdam):
            try:
                part(split, Path(scratch, "photo.jpg"))
            except MissingData as error:
                lacking.append(str(error))
    if lacking:
        raise MissingData(" ".join(dict.fromkeys(lacking)))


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
    tags = Image.Exif()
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


def on_the_wall(labels: Array, homography: Array, shape: tuple[int, ...]) -> Array:
    """Carry a photo's labels back to the wall. OpenCV counts from a pixel's middle."""
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    to_photo, flags = np.linalg.inv(half) @ homography @ half, cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(labels, to_photo, shape[::-1], flags=flags | cv2.INTER_NEAREST)


def known_cameras(split: str, path: Path) -> None:
    rng, rows, everything, names = np.random.default_rng(0), [], [], sets_at_hand()
    for name in names:
        figures, counts = [], np.array([Tally(), Tally()])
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
            back = on_the_wall(oblique, taken.homography, truth.shape)
            counts += [tally_labels(truth, labels) for labels in (flat, back)]
        everything.append((np.array(figures), counts))
    figures, counts = zip(*everything, strict=True)
    everything.append((np.concatenate(figures), np.sum(counts, axis=0)))
    for name, (figures, counts) in zip((*names, "all"), everything, strict=True):
        mean, worst, known, guessed = np.median(figures, axis=0)
        f1 = (f"{100 * counted.f1:.1f}" for counted in counts)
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


def street_photos(split: str, _: Path) -> None:
    before, after, better, refused = [], [], [], 0
    for picture in pictures("street", split):
        try:
            result = facade_gis.rectify(picture)
        except facade_gis.InputError:
            refused += 1
            continue
        old, new = squareness_of_windows(read(picture)[1], result).T
        if len(old):
            before.extend(old)
            after.extend(new)
            better.append(np.median(new) > np.median(old) - 0.01)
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
    for picture in (p for name in sets_at_hand() for p in pictures(name, split)):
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
    true, found = (boxes_in(array == Label.WINDOW) for array in (truth, labels))
    metres, errors = placed.report["length_m"] / labels.shape[1], []
    # Pair them on the picture, so that a façade that was placed wrongly counts in full.
    for box, seen in zip(true, mapped(homography, true.reshape(-1, 2)).reshape(-1, 4), strict=True):
        for other in found[has_partner(found, seen[None])]:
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
        wrong.append(abs(ends / placed.rasters["placed"].bands.shape[2] - (0, 1)).max() > 0.05)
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


def amsterdam_rows(stage: int) -> list[dict[str, str]]:
    with city_file("amsterdam_facades", "CSV", f"output_stage{stage}.csv").open() as file:
        return list(csv.DictReader(file))


def amsterdam(_: str, path: Path) -> None:
    boxes = {row["texture_filename"]: row["bboxes_window"] for row in amsterdam_rows(2)}
    off, hits = 0.0, []
    for wall in amsterdam_rows(1):
        name = wall["texture_filename"]
        picture = city_file("amsterdam_facades", "images", f"{name}.jpeg")
        ends = [ast.literal_eval(wall[f"visible_point_{end}"]) for end in ("one", "two")]
        placed = facade_gis.place(
            picture,
            path.parent,
            line=np.ravel(ends),
            crs=28992,
            base_height=0,
            top_height=AMSTERDAM_HEIGHT,
        )
        result = facade_gis.parse(placed.folder / "placed.tif")
        line, (columns, rows), ours = shapely.LineString(ends), Image.open(picture).size, []
        for shape, row in result.layers["openings_3d"].features:
            corners = np.array(shape.exterior.coords)
            off = max(off, shapely.distance(shapely.points(corners), line).max())
            if row["class"] != "door":
                x = line.project(shapely.points(corners), normalized=True) * columns
                y = (1 - corners[:, 2] / AMSTERDAM_HEIGHT) * rows
                ours.append((x.min(), y.min(), x.max(), y.max()))
        hits.extend(has_partner(np.array(json.loads(boxes[name])), np.array(ours)))
    table(
        ["Farthest from its wall's plane, m", "The other detector's windows matched, %"],
        [[f"{off:.6f}", percent(hits)]],
    )
