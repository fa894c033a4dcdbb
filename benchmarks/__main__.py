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
    "lenses",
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
parser.add_argument("--large", action="store_true", help="run `growth` at ten times the size")
options = parser.parse_args()
for name in options.names or NAMES:
    print(f"\n## {name}\n", flush=True)
    scale = [10] if options.large and name == "growth" else []
    import_module(f"benchmarks.{name}").run(options.split, *scale)
