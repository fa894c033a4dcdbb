"""The manual builds, stays on the reader's machine, and leaves out no name."""

import json
import re
import subprocess
import sys

import pytest
from lxml import html

import facade_gis
from facade_gis.cli import main
from tests.conftest import ROOT, missing
from tests.toolbox.conftest import Qgis, prefixes

DOCS = ROOT / "docs"
COMMANDS = [name for name in facade_gis.__all__ if name.islower()]
LARGEST_PICTURE = 150_000  # bytes
LOADED = "//@src | //link/@href"  # what a browser fetches without a click
LIST_PARAMETERS = """
import json, os, sys
from qgis.core import QgsApplication
application = QgsApplication([], False)
sys.path.insert(0, sys.argv[1])
from qgis_plugin.plugin import Provider
provider = Provider()
provider.refreshAlgorithms()
print(json.dumps({
    algorithm.name(): [
        part.name() for part in algorithm.parameterDefinitions() + algorithm.outputDefinitions()
    ]
    for algorithm in provider.algorithms()
}), flush=True)
os._exit(0)  # QGIS often crashes while Python tears its objects down
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.xdist_group("site")
def test_the_site_builds_strictly_with_every_public_name(site):
    ids = set(html.parse(site / "api.html").xpath("//h3/@id"))
    assert not {f"facade_gis.{name}" for name in facade_gis.__all__} - ids


@pytest.mark.xdist_group("site")
def test_the_site_loads_nothing_from_other_hosts(site):
    loaded = [url for page in site.glob("*.html") for url in html.parse(page).xpath(LOADED)]
    for style in site.rglob("*.css"):
        loaded += re.findall(r"""(?:url\(|@import )["']?([^"')]{1,12})""", style.read_text("utf-8"))
    assert loaded and not [url for url in loaded if re.match(r"(https?:)?//", url)]


def test_each_picture_is_small_and_used():
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    pictures = list((DOCS / "images").iterdir())
    assert {p.name for p in pictures} == set(re.findall(r"\(images/(.*?)\)", text))
    assert not [p.name for p in pictures if p.stat().st_size > LARGEST_PICTURE]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_command_reference(command, capsys):
    with pytest.raises(SystemExit):
        main(["--help"] if command == "batch" else [command, "--help"])  # batch is Python only
    options = set(re.findall(r"^ +(--[a-z][\w-]+)", capsys.readouterr().out, re.MULTILINE))
    page = (DOCS / "commands.md").read_text("utf-8")
    assert options and not options - set(re.findall(r"--[\w-]+", page))


def documented_parameters():
    """Return the names in each algorithm's table, with those of the shared groups that it has."""
    page = (DOCS / "pyqgis.md").read_text("utf-8")
    sections = dict(re.findall(r"^### (.*?)\n(.*?)(?=^##)", page, re.MULTILINE | re.DOTALL))
    groups, group = {}, None
    rows = re.findall(r"^\|(.*?)\| (`.*?) \|", sections.pop("Shared parameters"), re.MULTILINE)
    for title, cell in rows:
        group = title.strip() or group
        groups.setdefault(group, []).append(cell)
    found = {}
    for name, text in sections.items():
        cells = re.findall(r"^\| (`.*?) \|", text, re.MULTILINE)
        named = "".join(re.findall(r"has the groups? (.*?)\.", " ".join(text.split())))
        cells += [cell for group in groups if group in named for cell in groups[group]]
        found[name] = set(re.findall(r"`(\w+)`", " ".join(cells)))
    return found


def test_the_pyqgis_page_has_exactly_the_parameters_of_each_algorithm(tmp_path):
    prefix = next(iter(prefixes()), None) or missing("no QGIS found; see FACADE_GIS_QGIS")
    python = prefix / "bin" / "python3"
    output = Qgis(prefix, tmp_path).run(python, "-B", "-c", LIST_PARAMETERS, ROOT)
    declared = json.loads(output.splitlines()[-1])
    assert documented_parameters() == {name: set(names) for name, names in declared.items()}


def test_each_module_that_the_manual_names_exists():
    folders = ("facade_gis", "qgis_plugin", "tests", "benchmarks")
    modules = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    for page in set(DOCS.glob("*.md")) - {DOCS / "figures.md"}:  # which names outside tools
        for name in re.findall(r"`([\w/]+\.py)`", page.read_text("utf-8")):
            assert any(module.match(name) for module in modules), (page.name, name)
