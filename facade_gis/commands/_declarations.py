"""What each command takes, read from its source, so that `--help` loads no heavy package."""

import ast
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Parameter(NamedTuple):
    """`kind` is its type and `default` its value as the source spells them."""

    kind: str
    default: str | None
    help: str


class Declaration(NamedTuple):
    """`is_long` says that it returns a `Summary`. The package says what the last two mean."""

    summary: str
    parameters: dict[str, Parameter]
    is_long: bool
    batch: str | None
    one_input: tuple[str, ...]


@cache
def declarations() -> dict[str, Declaration]:
    return {path.stem: _read(path) for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}


def _read(path: Path) -> Declaration:
    body = ast.parse(path.read_bytes()).body
    function = next(n for n in body if isinstance(n, ast.FunctionDef) and n.name == path.stem)
    assigned = {ast.unparse(n.targets[0]): n.value for n in body if isinstance(n, ast.Assign)}
    batch, one_input = (
        ast.literal_eval(assigned.get(name, default))
        for name, default in (("BATCH", "None"), ("ONE_INPUT", "()"))
    )
    text, given = ast.get_docstring(function) or "", function.args
    described = dict(re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", text, re.MULTILINE))
    defaults = [*[None] * (len(given.args) - len(given.defaults)), *given.defaults]
    parameters = {
        argument.arg: Parameter(
            ast.unparse(argument.annotation or argument).removesuffix(" | None"),
            ast.unparse(default) if default else None,
            " ".join(described[argument.arg].split()),
        )
        for argument, default in zip(
            given.args + given.kwonlyargs, defaults + given.kw_defaults, strict=True
        )
    }
    is_long = ast.unparse(function.returns or function) == "Summary"
    return Declaration(text.partition("\n")[0], parameters, is_long, batch, one_input)
