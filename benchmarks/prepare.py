"""Turn a public download, unpacked, into the files under FACADE_GIS_DATA that benchmarks read.

`splits.json` says which pictures the shipped model learned from and which it is tested on. Others
are left out, so that figures compare.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.data import MissingData, data_folder
from facade_gis.core.arrays import Bytes
from facade_gis.core.classes import Label

#: A picture's name in `splits.json`, its file, and the file with its labels.
Pair = tuple[str, Path, Path]

SOURCES = {
    "ecp": "the Ecole Centrale Paris Facades Database: monge_*.jpg, with a PNG of class colours",
    "artdeco": "https://github.com/raghudeep/ParisArtDecoFacadesDataset",
    "cmp": "https://cmp.felk.cvut.cz/~tylecr1/facade/, base and extended in one folder",
    "street": "https://universe.roboflow.com/building-facade/"
    "building-facade-segmentation-instance/dataset/1, as YOLOv8",
    "amsterdam_facades": "https://github.com/chrise96/3D_building_reconstruction",
    "rotterdam": "https://github.com/bertt/cityjson",
}
#: What is taken from a city's download. The folders of a pattern are kept.
CITY_FILES = {
    "amsterdam_facades": ("stage_3", "CSV/output_stage[12].csv", "images/*.jpeg"),
    "rotterdam": ("delfshaven", "3-20-DELFSHAVEN.city.json"),
}
ECP_COLOURS = {
    (0, 0, 0): Label.VOID,
    (255, 255, 0): Label.WALL,
    (255, 0, 0): Label.WINDOW,
    (255, 128, 0): Label.DOOR,
    (128, 0, 255): Label.BALCONY,
    (0, 255, 0): Label.SHOP,
    (0, 0, 255): Label.ROOF,
    (128, 255, 255): Label.SKY,
    (128, 128, 128): Label.CHIMNEY,
}
# Our class for each of a set's own numbers. ArtDeco's start at -1, and the others at 0.
ARTDECO_CLASSES = "void door shop balcony window wall sky roof"
CMP_CLASSES = "void background wall window door wall wall balcony blind wall wall wall shop"
STREET_CLASSES = (
    "balcony obstacle wall obstacle obstacle shop background obstacle vegetation window"
)
STREET_SIDE = 768  # pixels, as in training
#: Where the polygons of `street` overlap, a later class lies in front.
STREET_ORDER = "background wall shop window balcony vegetation obstacle"


def codes(names: str) -> Bytes:
    return np.array([Label[name.upper()] for name in names.split()], np.uint8)


def ecp_pairs(download: Path) -> Iterator[Pair]:
    masks = {path.stem.removesuffix("_mask"): path for path in download.rglob("monge_*.png")}
    for picture in download.rglob("monge_*.jpg"):
        if picture.stem in masks:
            yield picture.stem, picture, masks[picture.stem]


def ecp_labels(path: Path, _: tuple[int, int]) -> Bytes:
    colours = np.array(Image.open(path).convert("RGB"), int)
    nearest = abs(colours[:, :, None] - list(ECP_COLOURS)).sum(-1).argmin(-1)
    return np.array(list(ECP_COLOURS.values()), np.uint8)[nearest]


def artdeco_pairs(download: Path) -> Iterator[Pair]:
    for path in download.rglob("labels/facade_*.txt"):
        yield path.stem, path.parents[1] / "images" / f"{path.stem}.png", path


def artdeco_labels(path: Path, _: tuple[int, int]) -> Bytes:
    return codes(ARTDECO_CLASSES)[np.loadtxt(path, int) + 1]


def cmp_pairs(download: Path) -> Iterator[Pair]:
    for picture in download.rglob("cmp_*.jpg"):
        yield picture.stem, picture, picture.with_suffix(".png")


def cmp_labels(path: Path, _: tuple[int, int]) -> Bytes:
    return codes(CMP_CLASSES)[np.array(Image.open(path))]


def street_pairs(download: Path) -> Iterator[Pair]:
    for path in download.rglob("labels/*_png_jpg.rf.*.txt"):
        picture = path.parents[1] / "images" / f"{path.stem}.jpg"
        yield path.stem.partition("_png_jpg")[0], picture, path


def street_labels(path: Path, size: tuple[int, int]) -> Bytes:
    """Each line is a class and a polygon's corners, as shares of the width and height."""
    rows = [line.split() for line in path.read_text().splitlines() if line.strip()]
    labels = np.full(size[::-1], Label.BACKGROUND, np.uint8)
    for code in codes(STREET_ORDER).tolist():
        for number, *corners in rows:
            if codes(STREET_CLASSES)[int(number)] == code:
                outline = np.array(corners, float).reshape(-1, 2) * size
                cv2.fillPoly(labels, [np.rint(outline).astype(np.int32)], code)
    return labels


FORMATS: dict[str, tuple[Callable[[Path], Iterator[Pair]], Callable[..., Bytes]]] = {
    "ecp": (ecp_pairs, ecp_labels),
    "artdeco": (artdeco_pairs, artdeco_labels),
    "cmp": (cmp_pairs, cmp_labels),
    "street": (street_pairs, street_labels),
}


def prepare_facades(name: str, download: Path, folder: Path) -> int:
    find_pairs, read_labels = FORMATS[name]
    splits = json.loads(Path(__file__).with_name("splits.json").read_text())[name]
    wanted = {stem: split for split, stems in splits.items() for stem in stems.split()}
    pairs = {
        stem: files
        for stem, *files in sorted(find_pairs(download))
        if all(path.exists() for path in files)
    }
    # Validation pictures are picked by their place in the list, so a part of a set will not do.
    if lacking := sorted(wanted.keys() - pairs.keys()):
        raise MissingData(
            f"{download} lacks {len(lacking)} labelled pictures, such as {lacking[0]}; "
            f"it should hold {SOURCES[name]}."
        )
    for stem, split in wanted.items():
        (picture, labels), target = pairs[stem], folder / split / f"{stem}.jpg"
        target.parent.mkdir(parents=True, exist_ok=True)
        with Image.open(picture) as image:
            if name == "street":
                image.thumbnail((STREET_SIDE, STREET_SIDE), Image.Resampling.LANCZOS)
            if image.format == "JPEG" and name != "street":
                shutil.copyfile(picture, target)
            else:
                image.convert("RGB").save(target, quality=95)
            Image.fromarray(read_labels(labels, image.size)).save(target.with_suffix(".png"))
    return len(wanted)


def prepare_city(name: str, download: Path, folder: Path) -> int:
    home, *patterns = CITY_FILES[name]
    count = 0
    for pattern in patterns:
        found = list(download.rglob(f"{home}/{pattern}"))
        if not found:
            raise MissingData(f"{download} lacks {home}/{pattern}; it should hold {SOURCES[name]}.")
        target = folder / Path(pattern).parent
        target.mkdir(parents=True, exist_ok=True)
        for path in found:
            shutil.copyfile(path, target / path.name)
        count += len(found)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.prepare",
        description=__doc__,
        epilog="\n".join(f"{name}: {source}" for name, source in SOURCES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=SOURCES)
    parser.add_argument("download", type=Path, help="the folder that it was unpacked into")
    options = parser.parse_args()
    is_city = options.name in CITY_FILES
    try:
        folder = data_folder() / ("city" if is_city else "facades") / options.name
        prepare = prepare_city if is_city else prepare_facades
        count = prepare(options.name, options.download, folder)
    except MissingData as error:
        sys.exit(str(error))
    print(f"{count} {'files' if is_city else 'labelled pictures'} are in {folder}")


if __name__ == "__main__":
    main()
