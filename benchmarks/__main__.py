import argparse
from importlib import import_module

NAMES = (
    "accuracy",
    "scale",
    "trees",
    "occlusion",
    "inpainting",
    "repetitions",
    "rectify",
    "speed",
    "growth",
    "toolbox",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Needs FACADE_GIS_DATA.")
parser.add_argument(
    "names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; all by default"
)
parser.add_argument(
    "--split", choices=("test", "validation"), default="test", help="tune on validation only"
)
options = parser.parse_args()
for name in options.names or NAMES:
    print(f"\n## {name}\n", flush=True)
    import_module(f"benchmarks.{name}").run(options.split)
