"""The `facade-gis` command. Options left out take the defaults of the Python functions."""

import argparse
import glob
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

import facade_gis


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="facade-gis", description=facade_gis.__doc__)
    parser.add_argument("--version", action="version", version=facade_gis.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str,
        summary: str,
        inputs: str | None = "IMAGE",
        *,
        many: bool = True,
        vectors: bool = False,
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        if inputs:
            sub.add_argument("inputs", metavar=inputs, nargs="+" if many else 1)
        sub.add_argument(
            "--out", metavar="DIR", required=True, help="gets one folder for each input"
        )
        if vectors:
            sub.add_argument(
                "--format",
                dest="vector_format",
                choices=("gpkg", "geojson"),
                help="of the vector layers",
            )
        return sub

    command("demo", "run the main job on a drawn façade", None)

    sub = command(
        "parse", "find windows, doors and shop fronts in rectified pictures", vectors=True
    )
    other_model = sub.add_mutually_exclusive_group()
    other_model.add_argument("--scores", metavar="RASTER", help="class scores from another model")
    other_model.add_argument("--labels", metavar="RASTER", help="class codes from another model")
    for stage in ("symmetry", "lattices"):
        sub.add_argument(
            f"--no-{stage}",
            dest=stage,
            action="store_false",
            help=f"do not use {stage} behind trees",
        )

    sub = command("place", "put a rectified picture on its wall", many=False)
    sub.add_argument("--line", nargs=4, type=float, required=True, metavar=("X0", "Y0", "X1", "Y1"),
                     help="the wall's base, under the picture's left and right edges")  # fmt: skip
    sub.add_argument("--crs", required=True, help="of the line, such as EPSG:28992")
    sub.add_argument("--base-height", type=float, metavar="M", help="of the picture's bottom edge")
    sub.add_argument(
        "--top-height", type=float, metavar="M", help="of its top edge, if not in proportion"
    )
    sub.add_argument("--wall-id")
    sub.add_argument("--building-id")

    sub = command("inpaint", "paint out trees and cars with the façade's own parts")
    sub.add_argument(
        "--mask",
        metavar="FILE",
        help="a raster that is not zero, or polygons, where to fill instead",
    )

    sub = command("repeat", "find all repetitions of example elements", many=False, vectors=True)
    sub.add_argument(
        "--box",
        nargs=4,
        type=float,
        action="append",
        metavar=("X0", "Y0", "X1", "Y1"),
        help="around an example, in pixels; may be repeated",
    )
    sub.add_argument(
        "--click",
        nargs=2,
        type=float,
        action="append",
        metavar=("X", "Y"),
        help="on an example, in pixels; may be repeated",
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
    sub.add_argument("--no-network", dest="network", action="store_false", help="go by looks alone")

    command("classify", "score each pixel with the network alone")
    command("symmetry", "find the façade's mirror axis", vectors=True)
    command("lattice", "find grids of repeated windows", vectors=True)

    sub = command("vectorize", "turn label rasters into openings", "LABELS", vectors=True)
    sub.add_argument("--image", help="the picture, to find the glazed fronts of shop storeys")
    sub.add_argument("--occlusion", metavar="RASTER", help="non-zero where the wall is hidden")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command on each input. One that fails is reported, and the others go on."""
    parser = build_parser()
    options = vars(parser.parse_args(arguments))
    name, paths = options.pop("command"), _expanded(options.pop("inputs", []))
    if len(paths) > 1 and (
        single := options.keys() & {"scores", "labels", "image", "occlusion", "mask"}
    ):
        parser.error(f"--{min(single)} belongs to one input, but {len(paths)} were given")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = 0
    try:
        for inputs in [[path] for path in paths] or [[]]:
            try:
                result = getattr(facade_gis, name)(*inputs, **options)
                print(f"{result.folder}{_summary(result.report)}", flush=True)
            except facade_gis.FacadeError as error:
                print(f"facade-gis: {error}", file=sys.stderr)
                status = 1
    except KeyboardInterrupt:
        return 130
    return status


def _expanded(patterns: list[str]) -> list[str]:
    """Expand wildcards, which Windows shells leave to the program."""
    return [
        path for pattern in patterns
        for path in ([] if os.path.exists(pattern) else sorted(glob.glob(pattern))) or [pattern]
    ]  # fmt: skip


def _summary(report: dict[str, Any]) -> str:
    counts = [
        f"{key} {report[key]}"
        for key in ("floors", "windows", "doors", "shops", "inferred")
        if key in report
    ]
    return "\n  ".join([f": {', '.join(counts)}" if counts else "", *report.get("notes", [])])
