"""The command line's options. Those left out take the defaults of the Python functions."""

import argparse
from argparse import ArgumentParser
from typing import Any

import facade_gis

ON_WALLS = ("parse", "inpaint", "rectify")
BATCHED = (*ON_WALLS, "classify", "symmetry", "lattice", "vectorize")
_POINT: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("X", "Y")}
_PAIR: dict[str, Any] = {"nargs": 4, "type": float, "metavar": ("X0", "Y0", "X1", "Y1")}
_METRES: dict[str, Any] = {"type": float, "metavar": "M"}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="facade-gis", description=facade_gis.__doc__)
    parser.add_argument("--version", action="version", version=facade_gis.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, inputs, options in (
        ("demo", "run the main job on a drawn façade", None, [_folder]),
        (
            "parse",
            "find windows, doors and shop fronts",
            "IMAGE",
            [_folder, _parse, _vectors, _model, _street, _pool],
        ),
        (
            "rectify",
            "turn a photo's façades head-on",
            "PHOTO",
            [_folder, _rectify, _model, _street, _pool],
        ),
        ("place", "put a picture on its wall", "IMAGE", [_folder, _place, _model_crs, _model]),
        (
            "enrich",
            "cut windows and doors into a city model",
            "MODEL",
            [_enrich, _model_crs, _model, _wall_layer, _pool],
        ),
        (
            "walls",
            "extract a city model's walls and their pictures",
            "MODEL",
            [_folder, _model_crs, _pool],
        ),
        (
            "inpaint",
            "paint out trees and cars with the façade's own parts",
            "IMAGE",
            [_folder, _inpaint, _model, _street, _pool],
        ),
        (
            "repeat",
            "find all repetitions of example elements",
            "IMAGE",
            [_folder, _repeat, _vectors, _model],
        ),
        (
            "train",
            "adapt the model to façades that you corrected",
            "EXAMPLES",
            [_train, _known, _model],
        ),
        (
            "evaluate",
            "score a model on façades that you corrected",
            "EXAMPLES",
            [_evaluate, _known, _model],
        ),
        ("classify", "score each pixel with the network alone", "IMAGE", [_folder, _model, _pool]),
        ("symmetry", "find the façade's mirror axis", "IMAGE", [_folder, _vectors, _model, _pool]),
        ("lattice", "find grids of repeated windows", "IMAGE", [_folder, _vectors, _model, _pool]),
        (
            "vectorize",
            "turn label rasters into openings",
            "LABELS",
            [_folder, _vectorize, _vectors, _model, _pool],
        ),
    ):
        sub = commands.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        if name in ("place", "repeat"):
            sub.add_argument("inputs", metavar=inputs, nargs=1)
        elif inputs:
            count = "*" if name in ON_WALLS else "+"
            sub.add_argument(
                "inputs", metavar=inputs, nargs=count, help="files, or folders of them"
            )
        for add in options:
            add(sub)
    return parser


def _folder(sub: ArgumentParser) -> None:
    sub.add_argument("--out", metavar="DIR", required=True, help="gets one folder for each input")


def _vectors(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--format", dest="vector_format", choices=("gpkg", "geojson"), help="of the vector layers"
    )


def _model(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--model", metavar="FILE", help="a model from `train`, in place of the shipped one"
    )


def _pool(sub: ArgumentParser) -> None:
    group = sub.add_argument_group("many inputs")
    group.add_argument("--workers", type=int, metavar="N", help="processes; one a core by default")
    group.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster to run on")


def _wall_layer(sub: ArgumentParser) -> Any:
    group = sub.add_argument_group("wall layers")
    group.add_argument("--walls", metavar="LAYER", help="a line and a picture's path for each wall")
    group.add_argument("--crs", help="of a layer that states none, such as EPSG:28992")
    group.add_argument(
        "--pictures", metavar="DIR", help="where the paths start from, if not at the layer"
    )
    group.add_argument(
        "--field", dest="fields", action="append", type=_assignment, metavar="KEY=NAME",
        help="the column for image, base_height, height, wall_id, building_id or footprint_height",
    )  # fmt: skip
    return group


def _street(sub: ArgumentParser) -> None:
    _wall_layer(sub).add_argument(
        "--footprints", metavar="LAYER", help="tell which side is outside"
    )
    _model_crs(sub)


def _model_crs(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--model-crs", metavar="CRS", help="of a city model that names none, or a wrong one"
    )


def _assignment(text: str) -> tuple[str, str]:
    key, _, name = text.partition("=")
    if not name:
        raise argparse.ArgumentTypeError("write it as KEY=NAME, such as image=foto")
    return key, name


def _switch_off(sub: ArgumentParser, name: str, effect: str) -> None:
    sub.add_argument(f"--no-{name}", dest=name, action="store_false", help=effect)


def _parse(sub: ArgumentParser) -> None:
    other_model = sub.add_mutually_exclusive_group()
    other_model.add_argument("--scores", metavar="RASTER", help="class scores from another model")
    other_model.add_argument("--labels", metavar="RASTER", help="class codes from another model")
    for stage in ("symmetry", "lattices"):
        _switch_off(sub, stage, f"do not use {stage} behind trees")
    _switch_off(sub, "rectify", "take even an oblique photo as it is")


def _rectify(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--corners",
        nargs=8,
        type=float,
        metavar=("X", "Y") * 4,
        help="of the façade, in pixels and any order",
    )
    for name, limit in (("left", "left end"), ("right", "right end"), ("base", "base")):
        sub.add_argument(f"--{name}", **_POINT, help=f"a pixel on the façade's {limit}")
    sub.add_argument("--crop", action="store_true", help="crop a head-on picture to its façade too")
    sub.add_argument(
        "--focal-length", type=float, metavar="MM", help="as for 35 mm film; EXIF's by default"
    )


def _place(sub: ArgumentParser) -> None:
    sub.add_argument("--line", **_PAIR, help="the wall's base, from left to right")
    sub.add_argument("--footprints", metavar="LAYER", help="building polygons, or a city model")
    sub.add_argument("--at", **_POINT, help="a point beside the side of a footprint")
    sub.add_argument("--crs", help="of the line or the point, such as EPSG:28992")
    sub.add_argument("--width", **_METRES, help="of a wall that has no place on the map")
    sub.add_argument(
        "--height", **_METRES, help="of the wall; scales the picture only if nothing else does"
    )
    sub.add_argument("--base-height", **_METRES, help="of the wall's base")
    sub.add_argument("--top-height", **_METRES, help="of the picture's top edge, to stretch it")
    sub.add_argument("--crop", action="store_true", help="always crop a head-on picture")
    sub.add_argument("--wall-id")
    sub.add_argument("--building-id")


def _enrich(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--out", metavar="FILE", required=True, help="the LoD3 model; a folder for tiles"
    )
    sub.add_argument(
        "--openings",
        nargs="+",
        action="extend",
        metavar="LAYER",
        help="openings that you checked, or 3D polygons",
    )
    sub.add_argument("--recess", **_METRES, help="set openings back, with reveals")
    sub.add_argument("--lod3-only", action="store_true", help="drop the lower levels of detail")
    sub.add_argument(
        "--surfaces", action="store_true", help="add the buildings to the report, for 3D views"
    )
    _switch_off(sub, "inferred", "leave out openings that were hidden")


def _inpaint(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--mask",
        metavar="FILE",
        help="a raster that is not zero, or polygons, where to fill instead",
    )


def _repeat(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--box", **_PAIR, action="append", help="around an example, in pixels; may be repeated"
    )
    sub.add_argument(
        "--click", **_POINT, action="append", help="on an example, in pixels; may be repeated"
    )
    sub.add_argument("--examples", metavar="LAYER", help="points or polygons on the picture")
    sub.add_argument(
        "--class",
        dest="classes",
        action="append",
        metavar="NAME",
        help="of each box, then each click",
    )
    sub.add_argument("--merge", metavar="LAYER", help="openings to add, without duplicates")
    _switch_off(sub, "network", "go by looks alone")


def _train(sub: ArgumentParser) -> None:
    sub.add_argument("--out", metavar="FILE", required=True, help="the model to write")
    sub.add_argument(
        "--aside",
        nargs="+",
        action="extend",
        metavar="EXAMPLES",
        help="to judge by; a part of the others by default",
    )


def _known(sub: ArgumentParser) -> None:
    sub.add_argument(
        "--openings",
        nargs="+",
        action="extend",
        metavar="LAYER",
        help="with the corrected polygons of all of them",
    )


def _evaluate(sub: ArgumentParser) -> None:
    sub.add_argument("--out", metavar="DIR", help="gets the report")


def _vectorize(sub: ArgumentParser) -> None:
    sub.add_argument("--image", help="the picture, to find the glazed fronts of shop storeys")
    sub.add_argument("--occlusion", metavar="RASTER", help="non-zero where the wall is hidden")
