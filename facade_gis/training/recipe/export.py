"""Between PyTorch and the shipped ONNX file, which keeps every weight under its own name."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from facade_gis.training.recipe.network import Network
from facade_gis.vision.model_files import FORMAT, FORMAT_KEY

_HALF = ".half"  # ends the name of a 16-bit weight


class _Deployed(nn.Module):
    """Bytes in, probabilities out."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        found = self.network(image.permute(2, 0, 1)[None].float())
        logits = found.classes[0]
        # Runtimes transpose the whole map for a softmax over its first axis; this is quicker.
        odds = (logits - logits.amax(0)).exp()
        hidden = (found.occlusion[0] - found.occlusion[0].amax(0)).exp()
        bands = [odds / odds.sum(0), (hidden / hidden.sum(0))[1:], found.opening[0].sigmoid()]
        return torch.cat(bands), found.storey[0, 0], found.end[0, 0].sigmoid()


def export(network: Network, path: Path) -> None:
    """Write the network with 16-bit weights, which the runtime widens once as it loads."""
    buffer = io.BytesIO()
    torch.onnx.export(
        _Deployed(network).eval(),
        (torch.zeros(96, 64, 3, dtype=torch.uint8),),
        buffer,  # type: ignore[arg-type]
        input_names=["image"],
        output_names=["scores", "log2_storey", "ends"],
        dynamic_axes={"image": {0: "height", 1: "width"}},
        opset_version=17,
        do_constant_folding=False,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    for weight in model.graph.initializer:
        name, values = weight.name, numpy_helper.to_array(weight)
        weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), name + _HALF))
        widen = helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(0, widen)
    helper.set_model_props(model, {FORMAT_KEY: FORMAT})
    onnx.checker.check_model(model)
    onnx.save(model, path)


def weights_of(path: Path) -> dict[str, Tensor]:
    """Read the weights back from an exported file, to go on training."""
    return {
        weight.name.removeprefix("network.").removesuffix(_HALF): torch.tensor(
            numpy_helper.to_array(weight)
        )
        for weight in onnx.load(path).graph.initializer
    }
