"""uv, the installer: fetching the release that uv.txt pins, and running it."""

from __future__ import annotations

import hashlib
import html
import io
import os
import platform
import re
import sys
import zipfile
from glob import glob
from pathlib import Path
from urllib.parse import urljoin

from qgis.core import QgsProcessingException, QgsProcessingFeedback

from . import environment
from .child import Child
from .network import Network
from .text import tr

PIN = Path(__file__).with_name("uv.txt")
_LARGE_PACKAGES = 15  # about as many downloads as uv announces
# Of the user's own settings for uv, only those about the network may apply.
_KEPT = ("UV_HTTP_", "UV_INSECURE_HOST", "UV_PYTHON_INSTALL_MIRROR", "UV_PYTHON_DOWNLOADS")
# A program that the Finder starts has none of these on its PATH.
_HIDDEN_FROM_FINDER = (
    ["/opt/homebrew/bin", "/usr/local/bin", *glob("/Library/Frameworks/Python.framework/*/*/bin")]
    if sys.platform == "darwin"
    else []
)


class Failed(Exception):
    """Its text is all that uv printed."""


class Uv:
    """With a folder of `wheels`, nothing is downloaded."""

    def __init__(self, network: Network, wheels: str, feedback: QgsProcessingFeedback) -> None:
        self._network, self._wheels, self._feedback = network, wheels, feedback
        self._version = re.findall(r"uv==(\S+)", PIN.read_text())[0]
        self.folder = environment.home() / "downloads"
        self._program = self.folder / f"uv-{self._version}{'.exe' * (os.name == 'nt')}"
        if not self._program.exists():
            self._unpack(self._wheel())

    def run(self, *arguments: str | Path, progress: tuple[float, float] | None = None) -> str:
        """Return what uv printed. It is logged if `progress` gives this step's percentages."""
        variables = {
            name: value
            for name, value in environment.child_variables().items()
            if not name.startswith("UV_") or name.startswith(_KEPT)
        }
        variables.update(
            self._network.variables(for_python=arguments[0] == "python"),
            UV_CACHE_DIR=str(self.folder / "cache"),
            UV_PYTHON_INSTALL_DIR=str(environment.home() / "python"),
            PATH=os.pathsep.join([variables.get("PATH", os.defpath), *_HIDDEN_FROM_FINDER]),
        )
        variables.setdefault("UV_HTTP_RETRIES", "1")
        command = [str(self._program), "--no-config", "--color=never", *map(str, arguments)]
        child, output = Child(command, variables), []
        for line in child.lines(self._feedback):
            output.append(line)
            if progress:
                done = min(1, sum("Downloaded" in line for line in output) / _LARGE_PACKAGES)
                self._feedback.pushConsoleInfo(line)
                self._feedback.setProgress(progress[0] + done * (progress[1] - progress[0]))
        child.stop()
        if child.process.returncode:
            raise Failed("\n".join(output))
        return "\n".join(output)

    def _wheel(self) -> bytes:
        name = rf"uv-{re.escape(self._version)}-py3-none-{wheel_tag()}[\w.]*\.whl"
        if self._wheels:
            for path in Path(self._wheels).glob("uv-*.whl"):
                if re.fullmatch(name, path.name):
                    return path.read_bytes()
            raise Failed(f"uv=={self._version} was not found in the provided package locations")
        page = f"{self._network.index.rstrip('/')}/uv/"
        listing = self._network.get(page + "index.html" * page.startswith("file:"), self._feedback)
        for link in re.findall(rf"""href=["']([^"'#]*{name})""", listing.decode(errors="replace")):
            return self._network.get(urljoin(page, html.unescape(link)), self._feedback)
        raise Failed(f"uv=={self._version} was not found in the package registry")

    def _unpack(self, wheel: bytes) -> None:
        if f"sha256:{hashlib.sha256(wheel).hexdigest()}" not in PIN.read_text():
            raise Failed("Hash mismatch for uv")
        with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
            (name,) = (n for n in archive.namelist() if re.search(r"/scripts/uv(\.exe)?$", n))
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = self._program.with_name("uv.partial")
            partial.write_bytes(archive.read(name))
        partial.chmod(0o755)
        partial.replace(self._program)


def processor() -> str:
    """Return the one to install for. Windows on Arm runs x86_64; Rosetta hides Apple's."""
    if sys.platform == "win32":
        return "x86_64"
    is_arm = platform.machine() in ("aarch64", "arm64") or "RELEASE_ARM64" in platform.version()
    return "aarch64" if is_arm else platform.machine()


def wheel_tag() -> str:
    """Return a pattern for the start of the platform in the name of uv's wheel."""
    tags = {
        ("win32", "x86_64"): "win_amd64",
        ("darwin", "x86_64"): r"macosx_\w+_x86_64",
        ("darwin", "aarch64"): r"macosx_\w+_arm64",
        ("linux", "x86_64"): "manylinux2014_x86_64",
        ("linux", "aarch64"): "manylinux2014_aarch64",
    }
    if (sys.platform, processor()) not in tags:
        raise QgsProcessingException(
            tr(
                "Set up has no packages for this kind of computer. Install facade-gis into a "
                "Python yourself, and name that in Set up's advanced parameters."
            )
        )
    return tags[sys.platform, processor()]
