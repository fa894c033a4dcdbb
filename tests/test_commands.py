"""What follows from a command's one declaration: its options, its docs and its examples."""

import doctest
import inspect
import shutil
import subprocess
import sys
from typing import get_type_hints

import pytest

import facade_gis
from facade_gis.arguments import build_parser
from facade_gis.commands._declarations import declarations
from tests.conftest import ROOT, saved

NEW_COMMAND = '''
def greet(image: "Picture", out: "PathLike" = None, *, loudly: bool = False):
    """Say hello.

    Args:
        image: A picture.
        out: A folder.
        loudly: Use capitals.
    """
    from facade_gis import Summary

    return Summary(None, {"notes": [image.upper() if loudly else image]})
'''


@pytest.fixture(scope="module")
def examples_folder(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for name in ("house", "photos/a", "photos/b", "photos/c"):
        saved(scene.image, folder / f"{name}.jpg")
    facade_gis.demo(folder / "out")
    return folder


@pytest.mark.parametrize("name", declarations())
def test_the_docstring_is_complete_and_its_example_runs(name, examples_folder, monkeypatch):
    function = getattr(facade_gis, name)
    named = [p for p in inspect.signature(function).parameters if p != "options"]
    assert list(declarations()[name].parameters) == named and get_type_hints(function)
    monkeypatch.chdir(examples_folder)
    [example] = doctest.DocTestFinder().find(function, globs={"facade_gis": facade_gis})
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed


def test_type_checkers_know_every_command():
    assert {name for name in facade_gis.__all__ if name.islower()} == set(declarations())
    assert (ROOT / "facade_gis" / "py.typed").exists()


@pytest.mark.parametrize(
    ("line", "options"),
    [
        (
            "parse a b --no-symmetry --format geojson --field image=foto --workers 2",
            {"inputs": ["a", "b"], "symmetry": False, "vector_format": "geojson"}
            | {"fields": [("image", "foto")], "workers": 2},
        ),
        (
            "repeat a --box 1 2 3 4 --click 5 6 --click 7 8 --class door --no-network",
            {"inputs": ["a"], "box": [[1, 2, 3, 4]], "click": [[5, 6], [7, 8]]}
            | {"classes": ["door"], "network": False},
        ),
        (
            "enrich a --openings b c --openings d --recess 0.1 --lod3-only",
            {"inputs": ["a"], "openings": ["b", "c", "d"], "recess": 0.1, "lod3_only": True},
        ),
        (
            "place a --line 1 2 -3 4 --base-height -1 --crs EPSG:28992",
            {"inputs": ["a"], "line": [1, 2, -3, 4], "base_height": -1, "crs": "EPSG:28992"},
        ),
    ],
)
def test_options_arrive_as_the_functions_take_them(line, options):
    words = [*line.split(), "--out", "o"]
    assert vars(build_parser().parse_args(words)) == {"command": words[0], "out": "o", **options}


def test_a_new_command_is_one_module(tmp_path):
    library = shutil.copytree(
        ROOT / "facade_gis", tmp_path / "facade_gis", ignore=shutil.ignore_patterns("__pycache__")
    )
    (library / "commands" / "greet.py").write_text(NEW_COMMAND)
    command = [sys.executable, "-m", "facade_gis", "greet", "hello", "--out", "o", "--loudly"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "HELLO"
