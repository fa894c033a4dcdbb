"""The recipe still runs, and still describes the shipped model."""

from importlib.resources import files
from importlib.util import find_spec

import numpy as np
import onnxruntime
import pytest

from tests.conftest import missing

SHIPPED = files("facade_gis") / "data" / "facade.onnx"


@pytest.fixture
def network():
    if not find_spec("timm"):
        missing("the train extra is not installed")
    from facade_gis.training.recipe.export import weights_of
    from facade_gis.training.recipe.network import Network

    network = Network(pretrained=False)
    network.load_state_dict(network.state_dict() | weights_of(SHIPPED))
    return network.eval()


def test_the_model_is_within_its_size_limit():
    assert SHIPPED.stat().st_size <= 15e6


def test_the_shipped_weights_survive_a_round_trip(network, scene, tmp_path):
    from facade_gis.training.recipe.export import export

    export(network, tmp_path / "again.onnx")
    feed = {"image": np.ascontiguousarray(scene.image[-256:, :192])}
    first, second = (
        onnxruntime.InferenceSession(str(path)).run(None, feed)[0]
        for path in (SHIPPED, tmp_path / "again.onnx")
    )
    assert np.abs(first - second).max() < 1e-3


def test_the_loss_asks_only_for_an_allowed_answer(network):
    import torch

    from facade_gis.training.recipe import losses, samples, targets
    from facade_gis.training.recipe.lighting import relight

    stream = samples.Samples([], [], drawn=3)
    _, image, target, storey = map(torch.tensor, stream.sample(np.random.default_rng(1)))
    torch.manual_seed(0)
    prediction = network(relight(image.permute(2, 0, 1)[None].float()))
    anything = torch.full_like(
        target, targets.ANY_CLASS | targets.ANY_OCCLUSION | targets.ANY_OPENING | targets.ANY_END
    )
    free, true, wrong = (
        losses.supervised(prediction, t[None], storey[None])
        for t in (anything, target, target.flip(0))
    )
    assert free < true < wrong
    true.backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_a_tree_before_the_wall_hides_building(network):
    from facade_gis.training.recipe import completion, targets

    target = np.full((100, 200), targets.SKY | targets.VISIBLE, np.uint16)
    target[50:, :100] = targets.WALL | targets.VISIBLE
    before, beside, apart = np.s_[60:, 30:60], np.s_[60:, 100:130], np.s_[10:30, 150:180]
    for tree in (before, beside, apart):
        target[tree] = targets.ANY_CLASS | targets.VEGETATION
    completion._narrow_hidden(target)
    answers = target & (targets.WINDOW | targets.SKY)
    assert (answers[before] == targets.WINDOW).all() and (answers[apart] == targets.SKY).all()
    assert (answers[beside] == targets.WINDOW | targets.SKY).all()
