"""An endless stream of training crops: rescaled, set in terraces, and hidden by pasted trees."""

from collections.abc import Iterator
from multiprocessing import Pool

import cv2
import numpy as np
from torch.utils.data import IterableDataset

from facade_gis.arrays import Array, Bytes
from facade_gis.drawing import draw_facade, draw_tree, paste, random_design, textures
from facade_gis.training import targets
from facade_gis.training.corpus import Example, cut_outs

CROP = (512, 384)
SHARES = {"ecp": 0.12, "artdeco": 0.12, "graz50": 0.08, "cmp": 0.43, "street": 0.16, "drawn": 0.09}
#: The crop before and after degradation, its targets at stride 2, and log2 of its storey.
Sample = tuple[Bytes, Bytes, Array, np.float32]


def drawn_example(seed: int) -> Example:
    rng = np.random.default_rng(seed)
    if seed % 12 == 0:
        return _no_building(rng)
    design = random_design(rng)
    scene = draw_facade(design, seed=seed)
    storey = 28 * design.storey if scene.openings else np.nan
    return Example("drawn", scene.image, targets.drawn(scene), storey)


def _no_building(rng: np.random.Generator) -> Example:
    """Blotches, noise, flat colour and slanted tiles, in which there is no opening to find."""
    grain, contrast = 2 ** rng.uniform(0, 8), rng.uniform(0, 60)
    grey, *tint = (textures.clouds(rng, CROP, grain) for _ in range(4))
    image = rng.uniform(20, 235, 3) + contrast * (grey[..., None] + rng.random() * np.dstack(tint))
    if rng.random() < 0.4:
        tiles = textures.surface(
            rng, CROP, rng.choice(textures.MATERIALS), np.ones(3), rng.uniform(20, 80)
        )
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), 1)
        image *= cv2.warpAffine(tiles, turn, CROP[::-1], borderMode=cv2.BORDER_REFLECT)
    allowed = targets.NOTHING | targets.WALL | targets.ROOF | targets.SKY | targets.ANY_OCCLUSION
    return Example(
        "drawn", image.clip(0, 255).astype(np.uint8), np.full(CROP, allowed, np.uint16), np.nan
    )


def _drawn_tree(seed: int) -> Bytes:
    rng = np.random.default_rng(seed)
    colour = rng.choice(
        [(78, 112, 48), (50, 75, 40), (130, 150, 60), (170, 120, 45), (115, 70, 40)]
    )
    return draw_tree(rng, leaves=int(rng.choice([0, 0, 5, 20, 60, 120])), colour=tuple(colour))


class Samples(IterableDataset[Sample]):
    def __init__(self, examples: list[Example], drawn: int) -> None:
        with Pool() as pool:
            examples = examples + pool.map(drawn_example, range(1000, 1000 + drawn))
            drawn_trees = pool.map(_drawn_tree, range(1000, 1001 + drawn // 8))
        groups = {name: [e for e in examples if e.source == name] for name in SHARES}
        self.groups = [group for group in groups.values() if group]
        self.shares = np.array([SHARES[name] for name, group in groups.items() if group])

        def sprites(source: str, kind: int) -> list[Bytes]:
            masks = ((e.image, e.target & targets.ANY_OCCLUSION == kind) for e in groups[source])
            return [sprite for image, mask in masks for sprite in cut_outs(image, mask)]

        crowns = [s for e in groups["artdeco"] for s in cut_outs(e.image, targets.foliage(e.image))]
        occluders = [
            (targets.VEGETATION, crowns),
            (targets.VEGETATION, crowns),
            (targets.VEGETATION, drawn_trees),
            (targets.VEGETATION, sprites("street", targets.VEGETATION)),
            (targets.OBSTACLE, sprites("street", targets.OBSTACLE)),
        ]
        self.occluders = [(kind, bank) for kind, bank in occluders if bank]

    def __iter__(self) -> Iterator[Sample]:
        cv2.setNumThreads(0)
        rng = np.random.default_rng()
        while True:
            yield self.sample(rng)

    def sample(self, rng: np.random.Generator) -> Sample:
        group = self.groups[rng.choice(len(self.groups), p=self.shares / self.shares.sum())]
        # Most crops are near the working scale; the rest teach the network to tell any scale.
        storey = 2 ** (rng.normal(6.5, 0.25) if rng.random() < 0.84 else rng.uniform(4, 7.8))
        padding = rng.choice([128, 128, 128, 0, 255])
        image = np.full((*CROP, 3), padding, np.uint8)
        target = np.full(CROP, targets.NOTHING | targets.SKY * (padding == 255), np.uint16)
        left, known = 0, True
        while left < CROP[1] - 64 and (not left or rng.random() < 0.8):
            example = group[rng.integers(len(group))]
            left = _place(rng, example, storey, image, target, left)
            known &= np.isfinite(example.storey)
        for _ in range(rng.choice(4, p=(0.55, 0.25, 0.13, 0.07))):
            self._occlude(rng, image, target, storey)
        level = np.float32(np.log2(storey) if known else np.nan)
        cells = target[rng.integers(2) :: 2, rng.integers(2) :: 2].astype(np.int16)
        return image, _degraded(rng, image, storey), cells, level

    def _occlude(
        self, rng: np.random.Generator, image: Bytes, target: Array, storey: float
    ) -> None:
        kind, bank = self.occluders[rng.integers(len(self.occluders))]
        sprite = bank[rng.integers(len(bank))][:, :: rng.choice([-1, 1])].copy()
        tint = rng.uniform(0.7, 1.3) * np.array([rng.choice([1, 1, 1, 1.25, 1.6]), 1, 1])
        sprite[..., :3] = cv2.transform(sprite[..., :3], np.diag(tint))
        tree = kind == targets.VEGETATION
        extent = storey * (rng.uniform(1.5, 5) if tree else rng.uniform(0.7, 2))
        height, width = np.multiply(sprite.shape[:2], min(2, extent / max(sprite.shape)))
        x, y = rng.uniform(0, CROP[1]), rng.uniform(0.25 if tree else 0.8, 1) * CROP[0]
        cover = paste(image, sprite, (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
        density = cv2.blur(cover, (7, 7))
        targets.allow(target, density > 0.05, targets.ANY_OCCLUSION)
        targets.allow(target, density > 0.4, kind)


def _place(
    rng: np.random.Generator,
    example: Example,
    storey: float,
    image: Bytes,
    target: Array,
    left: int,
) -> int:
    """Warp an example into the crop from column `left` on, and return the column where it ends."""
    zoom = storey / np.nan_to_num(example.storey, nan=90)
    zoom = np.clip(zoom * np.array([2 ** rng.normal(0, 0.16), 1]), 0.05, 6)
    source, size = example.image, np.array(example.target.shape[::-1])
    if zoom[1] < 0.7:
        source = cv2.GaussianBlur(source, (0, 0), 0.4 / zoom[1])
    linear = np.diag(zoom * (rng.choice([-1, 1]), 1))
    linear += rng.normal(0, 0.05 if rng.random() < 0.1 else 0.004, (2, 2)) * zoom * (1 - np.eye(2))
    spare = np.array([CROP[1] - left, CROP[0]]) - zoom * size
    # Overshooting and clipping puts the picture's own edges on the crop's, as in real use.
    corner = spare * rng.uniform(-0.3, (1.3, 1.6)).clip(0, 1) + rng.uniform(-0.5, 0.5, 2)
    if spare[0] > 0:
        corner[0] = 0
    shift = corner + (zoom * size - 1) / 2 - linear @ (size - 1) / 2
    for plane, canvas, mode in (
        (source, image, cv2.INTER_LINEAR),
        (example.target, target, cv2.INTER_NEAREST),
    ):
        part = canvas[:, left:].copy()
        matrix = np.column_stack([linear, shift])
        cv2.warpAffine(plane, matrix, part.shape[1::-1], part, mode, cv2.BORDER_TRANSPARENT)
        canvas[:, left:] = part
    return left + max(1, int(corner[0] + zoom[0] * size[0]))


def _degraded(rng: np.random.Generator, image: Bytes, storey: float) -> Bytes:
    """Lose detail as a distant or aerial picture does, down to about 18 pixels a storey."""
    small = image
    if rng.random() < 0.3:
        across, down = np.minimum(1, rng.uniform(18, 70) * 2 ** rng.uniform(0, 0.6, 2) / storey)
        small = cv2.resize(image, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.3:
        encoded = cv2.imencode(
            ".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90)))
        )[1]
        small = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return cv2.resize(
        small, CROP[::-1], interpolation=int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
    )
