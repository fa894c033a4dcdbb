"""Run one step of the recipe: `python -m facade_gis.training --help`."""

import argparse
from pathlib import Path

from facade_gis.training.recipe import corpus, fitting, targets
from facade_gis.training.recipe.completion import complete
from facade_gis.training.recipe.export import export, weights_of
from facade_gis.training.recipe.network import Network
from facade_gis.training.recipe.samples import Samples


def prepare(options: argparse.Namespace) -> None:
    examples = complete(corpus.gather(options.facades))
    corpus.save(examples, corpus.gather_roofs(options.roofs), options.corpus)


def train(options: argparse.Namespace) -> None:
    examples, roofs = corpus.load(options.corpus)
    samples = Samples(
        [e for e in examples if not e.aside and e.source != options.leave_out], roofs, options.drawn
    )
    network = Network(pretrained=not options.start)
    start = weights_of(options.start) if options.start else {}
    network.load_state_dict(network.state_dict() | start)
    settings = {
        name: getattr(options, name) for name in ("minutes", "batch", "pace", "taught", "gentle")
    }
    learned = fitting.fit(network, samples, **settings).state_dict()
    mixed = {name: learned[name].lerp(old.float(), options.keep) for name, old in start.items()}
    network.load_state_dict(learned | mixed)
    export(network, options.out)
    print(fitting.validate(network, [e for e in examples if e.aside]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m facade_gis.training")
    steps = parser.add_subparsers(required=True)

    step = steps.add_parser("prepare", help="reduce the train splits to a corpus")
    step.add_argument("facades", type=Path)
    step.add_argument("corpus", type=Path)
    step.add_argument(
        "--roofs", type=Path, nargs="*", default=[], metavar="MODEL", help="textured city models"
    )
    step.set_defaults(run=prepare)

    step = steps.add_parser("fit", help="train the network and write it as ONNX")
    step.add_argument("corpus", type=Path)
    step.add_argument("out", type=Path, help="the .onnx file to write")
    step.add_argument("--start", type=Path, help="an .onnx file to go on from")
    step.add_argument("--minutes", type=float, required=True)
    step.add_argument("--batch", type=int, default=32)
    step.add_argument("--pace", type=float, default=1, help="factor on the learning rates")
    step.add_argument("--no-teacher", dest="taught", action="store_false")
    step.add_argument("--gentle", action="store_true", help="for going on with a small batch")
    step.add_argument(
        "--keep", type=float, default=0, help="share of the starting weights to mix back in"
    )
    step.add_argument("--drawn", type=int, default=600, help="number of drawn façades")
    step.add_argument("--leave-out", choices=targets.RULES, help="a set not to learn from")
    step.set_defaults(run=train)

    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
