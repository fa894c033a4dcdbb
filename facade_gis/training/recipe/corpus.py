"""The `train` splits, reduced to one compact folder of pictures, targets and cut-outs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.training.recipe import targets

# All choices.
_LARGEST_STOREY = 105  # pixels; the network never looks closer than this
_LEAST_ZOOM = 0.6  # a factor
_SET_ASIDE_EVERY = 7  # pictures, for validation
_LEAST_ROOF, _LEAST_SPRITE = 2500, 5000  # pixels
_QUALITY, _STREET_QUALITY = 90, 72  # of WebP


@dataclass(frozen=True)
class Example:
    source: str
    image: Bytes
    target: Array
    storey: float
    aside: bool = False
    #: The left, right and base of the façade, if the picture shows one head-on.
    extent: tuple[int, int, int] | None = None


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
            zoom = max(_LEAST_ZOOM, _LARGEST_STOREY / storey) if storey > _LARGEST_STOREY else 1
            size = round(picture.width * zoom), round(picture.height * zoom)
            image = np.array(picture.resize(size, Image.Resampling.LANCZOS))
            target = np.array(Image.fromarray(target).resize(size, Image.Resampling.NEAREST))
            left, right, base = (round(edge * zoom) for edge in targets.extent_of(labels))
            extent = None if source == "street" else (left, right, base)
            examples.append(Example(source, image, target, storey * zoom, path in aside, extent))
    return examples


def gather_roofs(models: list[Path]) -> list[Bytes]:
    """Cut the roofs out of city models' aerial textures. Their walls are never read."""
    from facade_gis.city.files import open_model
    from facade_gis.city.model import ROOF
    from facade_gis.city.storage import ModelFile
    from facade_gis.city.textures import cut_out

    roofs = (
        cut_out(face, ModelFile(path))
        for path in models
        for building in open_model(path).buildings()
        for body in building.bodies
        for face in body.faces
        if face.kind == ROOF
    )
    return [
        roof for roof in roofs if roof is not None and np.count_nonzero(roof[..., 3]) > _LEAST_ROOF
    ]


def save(examples: list[Example], roofs: list[Bytes], corpus: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for number, example in enumerate(examples):
        quality = _STREET_QUALITY if example.source == "street" else _QUALITY
        Image.fromarray(example.image).save(corpus / f"{number}.webp", quality=quality)
        Image.fromarray(example.target).save(corpus / f"{number}.png")
    for number, roof in enumerate(roofs):
        Image.fromarray(roof).save(corpus / f"roof-{number}.webp", quality=_QUALITY)
    index = [(e.source, e.storey, e.aside, e.extent) for e in examples]
    (corpus / "index.json").write_text(json.dumps(index))


def load(corpus: Path) -> tuple[list[Example], list[Bytes]]:
    index = json.loads((corpus / "index.json").read_text())
    examples = [
        Example(source, _read(corpus / f"{n}.webp"), _read(corpus / f"{n}.png"), *facts)
        for n, (source, *facts) in enumerate(index)
    ]
    roofs = [np.array(Image.open(path).convert("RGBA")) for path in corpus.glob("roof-*.webp")]
    return examples, roofs


def cut_outs(image: Bytes, mask: Mask) -> Iterator[Bytes]:
    """Yield each large part of a mask as an RGBA sprite."""
    parts, _ = ndimage.label(mask)
    for index, cells in enumerate(ndimage.find_objects(parts), 1):
        inside = parts[cells] == index
        if inside.sum() > _LEAST_SPRITE:
            opacity = cv2.GaussianBlur(np.pad(inside, 2).astype(np.uint8) * 255, (3, 3), 0)
            yield np.dstack([np.pad(image[cells], ((2, 2), (2, 2), (0, 0)), "edge"), opacity])


def _read(path: Path) -> Array:
    return np.array(Image.open(path))
