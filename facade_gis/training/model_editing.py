"""Changes to a model's graph, for adapting it: more outputs, and a correction built in."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from facade_gis.core.arrays import Floats

# The layers whose inputs are the decoder's features, at strides 2, 4, 8 and 16.
_FEATURE_LAYERS = ("head", "narrow.0.0", "narrow.1.0", "narrow.2.0")


@dataclass(frozen=True)
class Correction:
    """A small network on the decoder's features, whose result is added to the logits.

    `inner` is (features, hidden), finest level first, and `outer` is (hidden, logits).
    """

    inner: Floats
    inner_bias: Floats
    outer: Floats
    outer_bias: Floats


def with_features(content: bytes) -> bytes:
    """Return a model whose outputs are its logits and then its features."""
    model = onnx.load_from_string(content)
    names = [_logits(model).input[0], *_features(model)]
    del model.graph.output[:]
    model.graph.output.extend(
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names
    )
    return model.SerializeToString()


def corrected(content: bytes, correction: Correction, widths: list[int]) -> bytes:
    """Return a model with a correction built in. `widths` are those of its features."""
    model = onnx.load_from_string(content)
    graph, split = model.graph, _logits(model)
    nodes: list[onnx.NodeProto] = []
    stem = f"adapted.{len(graph.node)}"

    def apply(operation: str, *inputs: str | Floats, **attributes: object) -> str:
        name, names = f"{stem}.{len(nodes)}", []
        for number, given in enumerate(inputs):
            names.append(given if isinstance(given, str) else f"{name}.{number}")
            if not isinstance(given, str):
                graph.initializer.append(
                    numpy_helper.from_array(given.astype(np.float32), names[-1])
                )
        nodes.append(helper.make_node(operation, names, [name], **attributes))  # type: ignore[arg-type]
        return name

    def kernel(weights: Floats) -> Floats:
        return weights.T[..., None, None]

    levels = list(
        zip(_features(model), np.split(correction.inner, np.cumsum(widths)[:-1]), strict=True)
    )
    coarsest, weights = levels.pop()
    hidden = apply("Conv", coarsest, kernel(weights), correction.inner_bias)
    for features, weights in reversed(levels):
        doubled = apply("Resize", hidden, "", np.array([1, 1, 2, 2], np.float32), mode="linear")
        hidden = apply("Add", apply("Conv", features, kernel(weights)), doubled)
    change = apply("Conv", apply("Relu", hidden), kernel(correction.outer), correction.outer_bias)
    split.input[0] = apply("Add", split.input[0], change)
    place = list(graph.node).index(split)
    for node in reversed(nodes):
        graph.node.insert(place, node)
    return model.SerializeToString()


def _logits(model: onnx.ModelProto) -> onnx.NodeProto:
    """Return the node that splits the logits into the four heads."""
    return next(
        node for node in model.graph.node if node.op_type == "Split" and len(node.output) == 4
    )


def _features(model: onnx.ModelProto) -> list[str]:
    read = {node.input[1]: node.input[0] for node in model.graph.node if node.op_type == "Conv"}
    return [read[f"network.{layer}.weight"] for layer in _FEATURE_LAYERS]
