"""Model files: an ONNX graph of plain arithmetic with its weights, and a format version."""

import onnx
from google.protobuf.message import DecodeError

from facade_gis.core.errors import InputError

FORMAT_KEY, FORMAT = "facade_gis_format", "1"  # in the ONNX metadata
_OUTPUTS = ["scores", "log2_storey", "ends"]  # as the recipe exports them
# The attribute types that cannot hold a subgraph.
_PLAIN = {
    getattr(onnx.AttributeProto, kind)
    for kind in ("FLOAT", "INT", "STRING", "TENSOR", "FLOATS", "INTS")
}


def check(content: bytes, name: str) -> None:
    """Refuse what is no model of ours, and anything that could loop or read other files."""
    try:
        model = onnx.load_from_string(content)
    except DecodeError as error:
        raise InputError(f"{name} is not a model file, or is damaged") from error
    version = {entry.key: entry.value for entry in model.metadata_props}.get(FORMAT_KEY)
    graph = model.graph
    if version is None or [output.name for output in graph.output] != _OUTPUTS:
        raise InputError(f"{name} is not a model from `train`")
    if version != FORMAT:
        raise InputError(f"{name} has format version {version}; it needs a later facade_gis")
    values = [value for node in graph.node for value in node.attribute]
    tensors = [*graph.initializer, *(value.t for value in values)]
    if (
        model.functions
        or graph.sparse_initializer
        or any(node.domain for node in graph.node)
        or any(value.type not in _PLAIN for value in values)
        or any(tensor.external_data or tensor.data_location for tensor in tensors)
    ):
        raise InputError(f"{name} holds more than arithmetic and weights, so it is not used")
