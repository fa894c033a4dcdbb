"""The packages that Set up installs: `python qgis_plugin/lock.py update|check`.

Everyone gets the same versions: the newest that have wheels for all targets. Only onnxruntime is
newer where it can be. It needs uv, from the `dev` extra. This file is not part of the zip.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK, UV = (ROOT / "qgis_plugin" / name for name in ("requirements.txt", "uv.txt"))
SYSTEMS = (
    "x86_64-pc-windows-msvc",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-manylinux_2_28",
)
# It has no rasterio as old as that of Intel Macs, so it gets the nearest versions that it has.
ARM_LINUX = "aarch64-manylinux_2_28"
ON_ARM_LINUX = "sys_platform == 'linux' and platform_machine == 'aarch64'"
ELSEWHERE = "sys_platform != 'linux' or platform_machine != 'aarch64'"
PYTHONS = ("3.10", "3.11", "3.12", "3.13")
# The last onnxruntime for Intel Macs and Python 3.10 takes half as long again as later ones.
OLD_RUNTIME = (
    "(sys_platform == 'darwin' and platform_machine == 'x86_64') or python_version < '3.11'"
)
NEW_RUNTIME = (
    "(sys_platform != 'darwin' or platform_machine != 'x86_64') and python_version >= '3.11'"
)
OLDEST_MACOS = "14.0"
# Microsoft's C++ runtime, which onnxruntime needs and neither Windows nor Python brings.
RUNTIME, RUNTIME_MARKER = "msvc-runtime", "sys_platform == 'win32' and python_version >= '3.12'"
# Required by onnxruntime's and rasterio's own tools, which no command uses.
UNUSED = (
    "sympy",
    "mpmath",
    "coloredlogs",
    "humanfriendly",
    "pyreadline3",
    "cligj",
    "click-plugins",
)


def uv(*arguments: str | Path, text: str = "") -> str:
    command = [sys.executable, "-m", "uv", "--no-config", "pip", *arguments, "--only-binary=:all:"]
    variables = {
        **os.environ,
        "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS,
        "UV_PYTHON_DOWNLOADS": "never",
    }
    done = subprocess.run(command, input=text, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"uv pip {' '.join(map(str, arguments))}\n{done.stderr}")
    return done.stdout


def targets(*systems: str) -> list[tuple[str, ...]]:
    return [("--python-platform", s, "--python-version", p) for s, p in product(systems, PYTHONS)]


def pins(text: str) -> dict[str, str]:
    return dict(re.findall(r"^([\w-]+)==([\w.]+)", text, re.MULTILINE))


def resolved(constraints: list[str], *options: str) -> str:
    """Resolve the library's own requirements. A constraint such as `a<=1` adds no package."""
    left_out = (f"--no-emit-package={name}" for name in UNUSED)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "limits.txt").write_text("\n".join(constraints))
        return uv(
            "compile", ROOT / "pyproject.toml", "-", "-c", Path(scratch, "limits.txt"),
            "--no-header", "--no-annotate", *left_out, *options,
            text=f"{RUNTIME}; {RUNTIME_MARKER}",
        )  # fmt: skip


def update() -> None:
    common: dict[str, str] = {}
    before, elsewhere = None, set[str]()
    while common != before:
        before = dict(common)
        for target in targets(*SYSTEMS):
            found = pins(resolved([f"{name}<={v}" for name, v in common.items()], *target))
            common |= found
            elsewhere.update(found if SYSTEMS[0] not in target else ())
    at_least = [f"{name}>={v}" for name, v in common.items()]
    arm = pins(resolved(at_least, "--resolution=lowest", *targets(ARM_LINUX)[0]))
    old, new = common.pop("onnxruntime"), "999"
    others = [f"{name}=={v}" for name, v in common.items() if name != "rasterio"]
    for target in targets(*SYSTEMS, ARM_LINUX):
        if not {"x86_64-apple-darwin", "3.10"} & set(target):
            new = pins(resolved([*others, f"onnxruntime<={new}"], *target))["onnxruntime"]
    lines = [f"onnxruntime=={old}; {OLD_RUNTIME}", f"onnxruntime=={new}; {NEW_RUNTIME}"]
    lines += [f"{name}=={v}; {ON_ARM_LINUX}" for name, v in arm.items() if name != "onnxruntime"]
    for name, v in common.items():
        marker = ELSEWHERE if name in elsewhere else "sys_platform == 'win32'"
        lines.append(f"{name}=={v}; {RUNTIME_MARKER if name == RUNTIME else marker}")
    options = "--universal", "--no-deps", "--generate-hashes", "--python-version", PYTHONS[0]
    for path, text in ((LOCK, "\n".join(lines)), (UV, f"uv=={version('uv')}")):
        path.write_text(uv("compile", "-", "--no-header", "--no-annotate", *options, text=text))


def check() -> None:
    """For each target, the lock must meet the library's requirements with wheels alone."""
    locked = re.findall(r"^([\w-]+==[^\\\n]+)", LOCK.read_text(), re.MULTILINE)
    everything = targets(*SYSTEMS, ARM_LINUX)

    def check_one(target: tuple[str, ...]) -> None:
        needed = pins(resolved(locked, *target))
        if absent := needed.keys() - pins(LOCK.read_text()).keys():
            sys.exit(f"{LOCK.name} lacks {', '.join(absent)}; run this with `update`")
        with tempfile.TemporaryDirectory() as scratch:
            uv("sync", LOCK, UV, "--require-hashes", "--dry-run", "--target", scratch, *target)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(check_one, everything))
    print(f"The lock resolves to wheels for {len(everything)} targets.")


if __name__ == "__main__":
    {"update": update, "check": check}[sys.argv[1]]()
