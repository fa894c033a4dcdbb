"""Build the plugin's zip: `python qgis_plugin/package.py ZIP`. This file is not part of it."""

import os
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ADDRESSES = ("email", "repository", "tracker", "homepage")
LAUNCHER = "from facade_gis.worker import main\n\nmain()\n"


def contents() -> dict[str, bytes]:
    files = {"LICENSE": (ROOT / "LICENSE").read_bytes()}
    for folder, prefix in (("qgis_plugin", ""), ("facade_gis", "library/facade_gis/")):
        for path in sorted((ROOT / folder).rglob("*")):
            name = path.relative_to(ROOT / folder).as_posix()
            if path.suffix in (".py", ".svg", ".onnx", ".txt") and not name.startswith(
                ("training/recipe/", "training/__main__.py", "package.py", "lock.py")
            ):
                files[prefix + name] = path.read_bytes()

    files["library/serve.py"] = LAUNCHER.encode()

    given = {key: os.environ[key.upper()] for key in ADDRESSES if os.environ.get(key.upper())}
    if missing := [key.upper() for key in ADDRESSES if key not in given]:
        print(f"Installable as it is. To publish it, also set {', '.join(missing)}.")
    addresses = "".join(f"{key}={value}\n" for key, value in given.items())
    files["metadata.txt"] = (ROOT / "metadata.txt").read_bytes() + addresses.encode()
    return files


def build(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w") as archive:
        for name, data in contents().items():
            entry = zipfile.ZipInfo(f"facade_toolbox/{name}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
