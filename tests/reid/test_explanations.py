import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import reid
from airsim_capture import ATTRIBUTE_NAMES, encode_png, open_dataset
from reid.models.card import Architecture
from reid.models.interpreter import Interpreter, pair_distances
from reid.models.network import ReidNetwork
from reid.scoring.explanations import attribute_distances, score_explanations
from reid.training.interpreter_loss import colour_prior, group_prior, individual_prior, interpreter_loss


def tiny_network(stripes):
    backbone = {"kind": "vit", "width": 16, "depth": 1, "heads": 2, "patch_px": 8}
    shape = Architecture(backbone=backbone, input={"height_px": 32, "width_px": 16}, stripes=stripes, interpreter={})
    return ReidNetwork(shape)


def noise(count):
    return torch.randint(256, (count, 32, 16, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("stripes", [0, 3])
def test_even_attention_gives_back_the_true_distance(stripes, monkeypatch):
    monkeypatch.setattr(Interpreter, "_attention", lambda *_: torch.ones(2, 26, 4, 2))
    outputs = tiny_network(stripes).eval()(noise(2), decompose=True)
    first, second = outputs.decomposed.features.split(1)
    true_distance = torch.dist(*outputs.embeddings()).item()
    assert pair_distances(first, second).flatten().tolist() == pytest.approx([true_distance] * 26, abs=1e-3)


def test_learning_to_explain_changes_nothing_that_is_explained():
    network = tiny_network(3)
    outputs = network(noise(4))
    interpreter_loss(outputs.decomposed.features, outputs.embeddings().detach(), torch.eye(4, 26)).backward()
    taught = {name.split(".")[0] for name, parameter in network.named_parameters() if parameter.grad is not None}
    assert taught == {"interpreter"}


def test_priors_worked_on_paper():
    # One of four attributes differs, so it is due sqrt(1/4) of the distance.
    differs = torch.tensor([[True, False, False, False]])
    even, right = torch.full((1, 4), 0.25), torch.tensor([[0.7, 0.1, 0.1, 0.1]])
    assert [group_prior(shares, differs).item() for shares in (even, right)] == [0.5, 0]
    # The slack is sqrt(3), so both the floor and the ceiling are 0.2887.
    assert [individual_prior(shares, differs).item() for shares in (even, right)] == pytest.approx(
        [0.0387, 0], abs=3e-4
    )
    worn = torch.tensor([[name == "upred" for name in ATTRIBUTE_NAMES]])
    assert colour_prior(torch.full((1, 26), 0.1), worn).item() == pytest.approx(7 * 0.07)


def test_metrics_worked_on_paper():
    # Falling shares meet differing attributes at ranks 1 and 3; rising ones meet agreeing attributes at 1 and 3 too.
    scores = score_explanations(np.array([[4.0, 3, 2, 1]]), np.array([2.0]), np.array([[True, False, True, False]]))
    assert (scores.differing_map, scores.agreeing_map, scores.distance_error) == pytest.approx((5 / 6, 5 / 6, 0.25))


@given(st.integers(0, 10_000))
def test_both_distance_routines_equal_plain_subtraction(seed):
    first, second = np.split(np.random.default_rng(seed).normal(size=(7, 5, 6)), [3])
    plain = np.linalg.norm(first[:, None] - second[None], axis=3)
    assert attribute_distances(first, second) == pytest.approx(plain)
    assert pair_distances(torch.tensor(first), torch.tensor(second)).numpy() == pytest.approx(plain)


def test_a_trained_interpreter_names_the_attributes_that_differ(model, orbit):
    crops = open_dataset(orbit)[::13]
    seen = reid.load_model(model).decompose([crop.person_image for crop in crops])
    labels, pairs = np.array([crop.attributes for crop in crops]), np.triu_indices(len(crops), 1)
    by_attribute = attribute_distances(seen.features, seen.features)[pairs]
    rest = np.linalg.norm(seen.embeddings[:, None] - seen.embeddings, axis=2)[pairs], (labels[:, None] != labels)[pairs]
    blind = np.broadcast_to(1 + labels.var(axis=0), by_attribute.shape)
    scores = score_explanations(by_attribute, *rest)
    assert scores.differing_map > score_explanations(blind, *rest).differing_map + 0.03
    assert scores.distance_error < 0.2


def test_attention_falls_where_the_attribute_head_finds_its_evidence():
    network = tiny_network(2).eval()
    hat = ATTRIBUTE_NAMES.index("hat")
    network.attributes.weight.data[hat, 16] = 1  # The first number of the upper stripe.
    network.attributes.bias.data[hat] = 5
    feature_map = torch.zeros(1, 4, 2, 16)
    feature_map[0, 0, 1, 0] = feature_map[0, 3, 0, 0] = 9
    network.backbone.forward = lambda pixels: (torch.ones(1, 16), feature_map)
    attention = network(noise(1), decompose=True).decomposed.attention[0, hat]
    assert attention[0, 1] > 5 * attention[3, 0]


def test_explain_draws_and_lists_the_shares(reid_command, model, orbit, tmp_path):
    files = [tmp_path / "$a$ é.png", tmp_path / "b.png"]
    for file, row in zip(files, (0, -1), strict=True):
        file.write_bytes(encode_png(open_dataset(orbit).person_image(row)))
    result = reid_command("explain", *files, "--model", model, "--out", tmp_path / "why.png", "--json").json
    shares = [attribute["share"] for attribute in result["attributes"].values()]
    assert (len(shares), sum(shares)) == pytest.approx((26, 1))
    assert shares == sorted(shares, reverse=True)
    assert cv2.imread(str(tmp_path / "why.png")).std() > 20
    assert "name of its own" in reid_command("explain", *files, "--model", model, "--out", files[1]).failure
