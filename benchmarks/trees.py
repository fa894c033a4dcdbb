"""Windows behind real trees, and behind ArtDeco's crowns pasted over other façades."""

import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

import facade_gis
from benchmarks.data import percent, pictures, read, sets_at_hand, table
from benchmarks.scoring import boxes_in, boxes_of, green, has_partner, share_in
from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.classes import Label
from facade_gis.drawing import paste
from facade_gis.training.recipe.corpus import cut_outs
from facade_gis.training.recipe.targets import foliage, storey_pixels

SETS = ("ecp", "graz50", "cmp")


def windows_in(image: Bytes) -> tuple[Array, list[dict[str, Any]]]:
    """Return the windows' boxes, which end at a railing as the labels do, and their fields."""
    with tempfile.TemporaryDirectory() as scratch:
        Image.fromarray(image).save(path := Path(scratch, "picture.tif"))
        result = facade_gis.parse(path, rectify=False)
    rows = [row for _, row in result.layers["openings"].features if row["class"] == "window"]
    boxes, glass = boxes_of(result), result.rasters["labels"].bands[0] == Label.WINDOW
    for box, row in zip(boxes, rows, strict=True):
        if row["behind_balcony"]:
            x0, y0, x1, y1 = np.rint(box).astype(int)
            seen = np.flatnonzero(glass[y0:y1, x0:x1].mean(1) > 0.5)
            box[3] = y0 + seen[-1] + 1 if len(seen) else y1
    return boxes, rows


def judged(
    image: Bytes, labels: Bytes, cover: Mask
) -> tuple[Array, Array, list[tuple[float, bool]]]:
    """Return which covered windows are found, which finds there are true, and the inferred."""
    true, (found, rows) = boxes_in(labels == Label.WINDOW), windows_in(image)
    found = np.rint(found).astype(int)
    real = has_partner(found, true)
    counted = real | (share_in(found, np.isin(labels, (Label.BACKGROUND, Label.BLIND))) < 0.5)
    inferred = [
        (row["confidence"], ok)
        for row, ok, counts in zip(rows, real, counted, strict=True)
        if counts and row["inferred"]
    ]
    recalled = has_partner(true, found)[share_in(true, cover) >= 0.5]
    return recalled, real[counted & (share_in(found, cover) >= 0.5)], inferred


def overgrow(image: Bytes, crowns: list[Bytes], share: float, rng: np.random.Generator) -> Mask:
    cover = np.zeros(image.shape[:2], bool)
    while (missing := share - cover.mean()) > 0:
        crown = crowns[rng.integers(len(crowns))]
        zoom = np.sqrt(min(0.2, missing + 0.01) * cover.size / (crown[..., 3] > 127).sum())
        centre, half = (
            rng.uniform((0, 0.35), (1, 0.9)) * cover.shape[::-1],
            zoom * np.array(crown.shape[1::-1]) / 2,
        )
        cover |= paste(image, crown, (*(centre - half), *(centre + half))) > 0.5
    return cover


def blank_places(labels: Bytes) -> Iterator[tuple[float, ...]]:
    """Yield squares of a storey's side that hold nothing but wall."""
    side = np.nan_to_num(storey_pixels(labels))
    room = cv2.distanceTransform(np.pad(labels == Label.WALL, 1).view(np.uint8), cv2.DIST_C, 3)
    if side and room.max() >= side / 2:
        y, x = np.unravel_index(room.argmax(), room.shape)
        yield x - room.max(), y - room.max(), x + room.max(), y + room.max()


def run(split: str) -> None:
    paris = [read(picture) for picture in pictures("artdeco", split)]
    crowns = [crown for image, _ in paris for crown in cut_outs(image, foliage(image))]
    rng, rows, everything, names = np.random.default_rng(0), [], [], sets_at_hand(SETS)

    def add(
        name: str, cover: str, results: list[tuple[Array, Array, list[tuple[float, bool]]]]
    ) -> None:
        recalled, real, inferred = zip(*results, strict=True)
        marked = [pair for pairs in inferred for pair in pairs]
        everything.extend(marked)
        rows.append(
            [
                name,
                cover,
                percent(np.concatenate(recalled)),
                percent(np.concatenate(real)),
                percent([ok for _, ok in marked]),
            ]
        )

    add(
        "artdeco",
        "its own trees",
        [judged(i, labels, green(i)) for i, labels in paris],
    )
    for name in names:
        for share in (0.1, 0.25, 0.4):
            cases = map(read, pictures(name, split))
            add(
                name,
                f"{share:.0%}",
                [judged(i, labels, overgrow(i, crowns, share, rng)) for i, labels in cases],
            )
    table(
        [
            "Set",
            "Covered",
            "Recall of covered windows",
            "Their precision",
            "Inferred that are real",
        ],
        rows,
    )

    confidence, real = np.array(everything).T
    bins = [
        (low, high, (confidence >= low) & (confidence < high))
        for low, high in pairwise((0.6, 0.7, 0.8, 0.9, 0.95, 1))
    ]
    table(
        ["Confidence of inferred windows", "Real"],
        [[f"{low} to {high}", percent(real[inside])] for low, high, inside in bins],
    )

    invented = []
    for image, labels in (read(picture) for name in names for picture in pictures(name, split)):
        for box in blank_places(labels):
            cover = paste(image, crowns[rng.integers(len(crowns))], box) > 0.5
            invented.append(not judged(image, labels, cover)[1].all())
    table(
        ["Trees over blank wall, a storey wide or more, that got a false window"],
        [[percent(invented)]],
    )
