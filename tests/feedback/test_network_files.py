import pytest
import torch
from safetensors.torch import save_file

from lib.errors import BadInput
from lib.feedback.network import Network
from lib.feedback.network_files import Trained, load_network, save_network
from lib.feedback.settings import Settings


@pytest.fixture
def path(tmp_path):
    return tmp_path / "network.safetensors"


def test_a_network_comes_back_whole(path):
    saved = Trained(
        Network(5, 3, "inside"), Settings(hidden=5, capacity="low", gain="inside"), {"data": "abc"}
    )
    save_network(saved, path)
    loaded = load_network(path)
    assert (loaded.settings, loaded.provenance, loaded.network.gain) == (
        saved.settings,
        saved.provenance,
        "inside",
    )
    torch.testing.assert_close(loaded.network.state_dict(), saved.network.state_dict(), rtol=0, atol=0)


def test_a_compact_first_layer_is_within_half_a_step(path):
    network = Network(40)
    weight = network.stream.hidden.weight.data
    weight[0] = 0
    save_network(Trained(network), path, compact=True)
    error = (load_network(path).network.stream.hidden.weight - weight).abs().amax(dim=1)
    assert (error <= weight.abs().amax(dim=1) / 253).all()
    assert path.stat().st_size < 0.4 * 4 * weight.numel()


@pytest.mark.parametrize(
    ("changes", "metadata", "cause"),
    [
        ({"cue.bias": None}, None, "not a cuebook network"),
        ({"probe.output.bias": None}, None, "probe.output.bias is missing"),
        ({"extra": torch.zeros(1)}, None, "extra is not part"),
        ({"stream.hidden.weight": torch.zeros(4, 784)}, None, r"shape \(4, 784\), not \(4, 1600\)"),
        ({"stream.hidden.weight": torch.zeros(4, 1600, dtype=torch.int8)}, None, "not floating-point"),
        ({"cue.gain": torch.full((11, 4), torch.nan)}, None, "NaN"),
        ({"cue.bias": torch.zeros(11, 9000)}, None, "limits"),
        ({}, {"format_version": "3"}, "format version 3"),
        ({}, {"settings": "[1"}, "metadata"),
        ({}, {"provenance": '{"categories": ["a", "b"]}'}, "the 10 categories"),
        ({}, {"provenance": '{"data": 1}'}, "checksum is not text"),
        ({}, {"settings": '{"hidden": 9, "capacity": "low"}'}, "9 hidden units"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(path, changes, metadata, cause):
    tensors = Network(4).state_dict() | changes
    save_file({name: tensor for name, tensor in tensors.items() if tensor is not None}, path, metadata)
    with pytest.raises(BadInput, match=f"network.safetensors: .*{cause}"):
        load_network(path)


def test_cut_and_pickled_files_are_refused(path):
    save_network(Trained(Network(4)), path)
    for spoil in (lambda: path.write_bytes(path.read_bytes()[:-10]), lambda: torch.save(Network(4), path)):
        spoil()
        with pytest.raises(BadInput, match="not a whole safetensors file"):
            load_network(path)


def test_diverged_weights_are_not_saved(path):
    network = Network(4)
    network.cue.gain.data[0, 0] = torch.inf
    with pytest.raises(BadInput, match="diverged"):
        save_network(Trained(network), path)
    assert not path.exists()


def test_other_images_are_refused(data):
    with pytest.raises(BadInput, match="other images"):
        Trained(Network(4), provenance={"data": "abc"}).check_data(data)
