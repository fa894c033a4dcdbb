"""The layers' import rules, and the manual's examples."""

import ast
import re
import runpy
import subprocess
import sys

import pytest

from tests.conftest import ROOT, saved


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        (
            "facade_gis/methods",
            r"numpy|cv2|numba|onnx|google.protobuf|onnxruntime|maxflow|facade_gis\.(methods|drawing|arrays|classes|errors)",
        ),
        (
            "facade_gis/geo",
            r"numpy|affine|PIL|pi_heif|charset_normalizer|python_calamine|rasterio|shapely|pyproj|pyogrio|facade_gis\.(geo|arrays|classes|errors)",
        ),
        (
            "facade_gis/city",
            r"numpy|cv2|PIL|shapely|pyproj|lxml|facade_gis\.(city|geo|arrays|errors)",
        ),
        ("facade_gis/drawing", r"numpy|cv2|facade_gis\.(drawing|arrays|classes)"),
        *[
            (f"facade_gis/{name}", r"(?!torch|scipy|qgis|facade_gis\.(training|cli|worker))\w+")
            for name in ("workflows", "jobs")
        ],
        ("qgis_plugin", r"qgis"),
    ],
)
def test_layers_import_only_what_they_may(folder, allowed):
    outside = {
        name for name in imports(folder) if name.partition(".")[0] not in sys.stdlib_module_names
    }
    assert outside and not {name for name in outside if not re.match(rf"({allowed})\b", name)}


def test_help_loads_no_heavy_package():
    command = [sys.executable, "-X", "importtime", "-m", "facade_gis", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "vectorize" in done.stdout and "numpy" not in done.stderr


def test_the_python_examples_run(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(scene.image, tmp_path / "house.jpg")
    saved(scene.image, tmp_path / "photos" / "house.jpg")
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    (tmp_path / "examples.py").write_text(
        "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), "utf-8"
    )
    assert runpy.run_path("examples.py")["result"].report["windows"] == 19


def test_the_manual_has_no_dead_link():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                slugs = {re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles}
                assert anchor in slugs, (page.name, name, anchor)
