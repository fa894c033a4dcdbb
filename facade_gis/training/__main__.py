"""Run one step of the recipe: `python -m facade_gis.training --help`."""

import argparse
from pathlib import Path

from facade_gis.training import corpus, fitting, targets
from facade_gis.training.completion import complete
from facade_gis.training.export import export, weights_of
from facade_gis.training.network import Network
from facade_gis.training.samples import Samples


def prepare(options: argparse.Namespace) -> None:
    corpus.save(complete(corpus.gather(options.facades)), options.corpus)


def train(options: argparse.Namespace) -> None:
    examples = corpus.load(options.corpus)
    samples = Samples(
        [e for e in examples if not e.aside and e.source != options.leave_out], options.drawn
    )
    network = Network(pretrained=not options.start)
    if options.start:
        network.load_state_dict(network.state_dict() | weights_of(options.start))
    export(
        fitting.fit(
            network, samples, minutes=options.minutes, batch=options.batch, pace=options.pace
        ),
        options.out,
    )
    print(fitting.validate(network, [e for e in examples if e.aside]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m facade_gis.training")
    steps = parser.add_subparsers(required=True)

    step = steps.add_parser("prepare", help="reduce the train splits to a corpus")
    step.add_argument("facades", type=Path)
    step.add_argument("corpus", type=Path)
    step.set_defaults(run=prepare)

    step = steps.add_parser("fit", help="train the network and write it as ONNX")
    step.add_argument("corpus", type=Path)
    step.add_argument("out", type=Path, help="the .onnx file to write")
    step.add_argument("--start", type=Path, help="an .onnx file to go on from")
    step.add_argument("--minutes", type=float, required=True)
    step.add_argument("--batch", type=int, default=32)
    step.add_argument("--pace", type=float, default=1, help="factor on the learning rates")
    step.add_argument("--drawn", type=int, default=600, help="number of drawn façades")
    step.add_argument("--leave-out", choices=targets.RULES, help="a set not to learn from")
    step.set_defaults(run=train)

    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
