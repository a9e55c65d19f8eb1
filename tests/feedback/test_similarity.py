import numpy as np
import pytest
import torch

from lib.errors import BadInput
from lib.feedback.network import Network
from lib.feedback.similarity import (
    categoricity,
    category_means,
    draw_objects,
    own_cue,
    same_cue_matrix,
    similarity_matrix,
)
from tests.reference import analysis as reference


@pytest.fixture
def network():
    torch.manual_seed(0)
    network = Network(40).requires_grad_(False)
    network.stream.hidden.bias[:5] = -100  # dead units, which tie
    network.cue.bias.normal_(0, 0.2)
    network.cue.gain.normal_()
    return network


def test_blur_changes_nothing_but_the_blur(data):
    intact, blurred = (draw_objects(data.test, 50, 3, blur) for blur in (0, 4))
    assert torch.equal(intact.sources, blurred.sources)
    assert intact.labels.tolist() == data.test.labels[intact.sources].tolist()
    assert (blurred.images.std(dim=(1, 2)) < intact.images.std(dim=(1, 2))).all()


def test_no_picture_is_in_both_halves(data):
    objects = draw_objects(data.test, 2000)
    first, second = (set(objects.sources[objects.halves == half].tolist()) for half in (0, 1))
    assert len(first) + len(second) < 2000  # some were drawn twice
    assert min(len(first), len(second)) > 800
    assert not first & second


def test_means_and_matrices_equal_the_plain_version(data, network):
    objects = draw_objects(data.test, 300, blur=2)
    drive = network.drive(objects.images)
    uncued = category_means(network, drive, objects)
    cued = category_means(network, drive, objects, network.cue())
    np.testing.assert_allclose(uncued, reference.category_means(network, objects), atol=1e-6)
    for shift in (0, 3):
        expected = reference.category_means(network, objects, (objects.labels + shift) % 10)
        np.testing.assert_allclose(own_cue(cued, shift), expected, atol=1e-5)
    informative = own_cue(cued)
    np.testing.assert_allclose(similarity_matrix(uncued), reference.similarity_matrix(uncued, uncued))
    np.testing.assert_allclose(
        similarity_matrix(informative, uncued), reference.similarity_matrix(informative, uncued), atol=1e-12
    )
    np.testing.assert_allclose(same_cue_matrix(cued)[4], reference.similarity_matrix(cued[4], cued[4])[4])


def test_a_cue_that_only_imprints_itself_fools_the_index_but_not_the_same_cue_control():
    imprints = np.random.default_rng(0).normal(size=(11, 1, 1, 500))
    cued = np.broadcast_to(imprints, (11, 2, 10, 500))
    assert categoricity(similarity_matrix(own_cue(cued))) > 0.95
    assert categoricity(same_cue_matrix(cued)) == 0


def test_categoricity_on_paper():
    assert categoricity(np.array([[0.9, 0.1], [0.3, 0.7]])) == pytest.approx(0.6)


def test_bad_requests_are_refused(data, network):
    objects = draw_objects(data.test, 12)
    with pytest.raises(BadInput, match="12 objects are too few"):
        category_means(network, network.drive(objects.images), objects)
    with pytest.raises(BadInput, match="count must be"):
        draw_objects(data.test, 0)
    with pytest.raises(BadInput, match="seed must not"):
        draw_objects(data.test, 10, seed=-1)
