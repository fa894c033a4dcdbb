"""The `train` splits, reduced to one compact folder of pictures, targets and cut-outs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from facade_gis.arrays import Array, Bytes, Mask
from facade_gis.training import targets

_LARGEST_STOREY = 105  # pixels; the network never looks closer than this
_SET_ASIDE_EVERY = 7


@dataclass(frozen=True)
class Example:
    source: str
    image: Bytes
    target: Array
    storey: float
    aside: bool = False


def split(facades: Path, name: str) -> tuple[list[Path], list[Path]]:
    """Return the pictures of a set's `train` split to learn from, and those for validation."""
    # `street` holds two overlapping crops of most photos. One is enough, and cannot leak.
    photos = sorted((facades / name / "train").glob("*.jpg"))
    photos = list({path.stem.partition("_scaled_")[0]: path for path in photos}.values())
    aside = photos[3::_SET_ASIDE_EVERY]
    return [path for path in photos if path not in aside], aside


def gather(facades: Path) -> list[Example]:
    """Read every set's `train` split, at no more detail than the network can use."""
    examples = []
    for source, rule in targets.RULES.items():
        learn, aside = split(facades, source)
        for path in learn + aside:
            picture, labels = Image.open(path).convert("RGB"), _read(path.with_suffix(".png"))
            storey, target = targets.storey_pixels(labels), rule(np.array(picture), labels)
            zoom = max(0.6, _LARGEST_STOREY / storey) if storey > _LARGEST_STOREY else 1
            size = round(picture.width * zoom), round(picture.height * zoom)
            image = np.array(picture.resize(size, Image.Resampling.LANCZOS))
            target = np.array(Image.fromarray(target).resize(size, Image.Resampling.NEAREST))
            examples.append(Example(source, image, target, storey * zoom, path in aside))
    return examples


def save(examples: list[Example], corpus: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for number, example in enumerate(examples):
        quality = 72 if example.source == "street" else 90
        Image.fromarray(example.image).save(corpus / f"{number}.webp", quality=quality)
        Image.fromarray(example.target).save(corpus / f"{number}.png")
    index = [(example.source, example.storey, example.aside) for example in examples]
    (corpus / "index.json").write_text(json.dumps(index))


def load(corpus: Path) -> list[Example]:
    return [
        Example(
            source, _read(corpus / f"{number}.webp"), _read(corpus / f"{number}.png"), storey, aside
        )
        for number, (source, storey, aside) in enumerate(
            json.loads((corpus / "index.json").read_text())
        )
    ]


def cut_outs(image: Bytes, mask: Mask) -> Iterator[Bytes]:
    """Yield each large part of a mask as an RGBA sprite."""
    parts, _ = ndimage.label(mask)
    for index, cells in enumerate(ndimage.find_objects(parts), 1):
        inside = parts[cells] == index
        if inside.sum() > 5000:
            opacity = cv2.GaussianBlur(np.pad(inside, 2).astype(np.uint8) * 255, (3, 3), 0)
            yield np.dstack([np.pad(image[cells], ((2, 2), (2, 2), (0, 0)), "edge"), opacity])


def _read(path: Path) -> Array:
    return np.array(Image.open(path))
