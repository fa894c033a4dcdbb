"""The command line's options, made from the commands' declarations.

Those that are left out take the defaults of the Python functions.
"""

import argparse
from typing import Any

import facade_gis
from facade_gis.commands._declarations import Declaration, Parameter, declarations


def _assignment(text: str) -> tuple[str, str]:
    key, _, name = text.partition("=")
    if not name:
        raise argparse.ArgumentTypeError("write it as KEY=NAME, such as image=foto")
    return key, name


def _numbers(*names: str) -> dict[str, Any]:
    return {"nargs": len(names), "type": float, "metavar": names}


_POINT, _LINE = _numbers("X", "Y"), _numbers("X0", "Y0", "X1", "Y1")
_PATHS = {"nargs": "+", "action": "extend", "metavar": "PATH"}
#: How each type of `commands/_options.py` is typed in. Any other is one word.
_KINDS: dict[str, dict[str, Any]] = {
    "int": {"type": int, "metavar": "N"},
    "float": {"type": float, "metavar": "N"},
    "Metres": {"type": float, "metavar": "M"},
    "XY": _POINT,
    "Mark": _POINT,
    "Line": _LINE,
    "Corners": _numbers(*"XY" * 4),
    "Boxes": _LINE | {"action": "append"},
    "Clicks": _POINT | {"action": "append"},
    "Names": {"action": "append", "metavar": "NAME"},
    "Columns": {"action": "append", "type": _assignment, "metavar": "KEY=NAME"},
    "CrsName": {"metavar": "CRS"},
    "VectorFormat": {"choices": ("gpkg", "geojson")},
    "Picture": {"metavar": "FILE"},
    "PathLike": {"metavar": "PATH"},
    "Paths": _PATHS,
    "PathsOrResult": _PATHS,
}
_FLAGS = {"vector_format": "format", "classes": "class", "fields": "field"}
_POOL = ("workers", "scheduler")
#: The options of `batch` that a command gets, by the kind of batch that it runs in.
BATCH_OPTIONS = {
    None: (),
    "pictures": _POOL,
    "walls": ("walls", "crs", "fields", "pictures", "footprints", "model_crs", *_POOL),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="facade-gis", description=facade_gis.__doc__)
    parser.add_argument("--version", action="version", version=facade_gis.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in declarations().items():
        if name != "batch":  # the others run as one when they get many inputs
            summary = command.summary
            _add_options(
                commands.add_parser(
                    name, help=summary, description=summary, argument_default=argparse.SUPPRESS
                ),
                command,
            )
    return parser


def _add_options(parser: argparse.ArgumentParser, command: Declaration) -> None:
    for position, (name, parameter) in enumerate(command.parameters.items()):
        if name == "out":  # only a command that prints its whole result can do without
            required = parameter.default is None or not command.is_long
            parser.add_argument("--out", metavar="PATH", required=required, help=parameter.help)
        elif position == 0:
            many = command.batch or parameter.kind == "Paths"
            count = "*" if command.batch == "walls" else "+" if many else 1
            text = "Files, or folders of them." if command.batch else "One file."
            text = parameter.help if command.is_long else text
            parser.add_argument("inputs", metavar=name.upper(), nargs=count, help=text)
        elif name != "progress":
            _add_option(parser, name, parameter)
    group = parser.add_argument_group("many inputs")
    for name in BATCH_OPTIONS[command.batch]:
        _add_option(group, name, declarations()["batch"].parameters[name])


def _add_option(parser: Any, name: str, parameter: Parameter) -> None:
    flag, text = _FLAGS.get(name, name.replace("_", "-")), parameter.help.replace("%", "%%")
    if parameter.default == "True":
        text = f"Do not {text[0].lower()}{text[1:]}"
        parser.add_argument(f"--no-{flag}", dest=name, action="store_false", help=text)
    elif parameter.default == "False":
        parser.add_argument(f"--{flag}", dest=name, action="store_true", help=text)
    else:
        parser.add_argument(f"--{flag}", dest=name, help=text, **_KINDS.get(parameter.kind, {}))
