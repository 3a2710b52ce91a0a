import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import reid
from reid.models.network import ReidNetwork
from reid.training.recipe import load_recipe
from tests.reid.conftest import TINY_RECIPE

SMALL_RESNET = "network: {backbone: {kind: resnet, depth: 18}, input: {height_px: 32, width_px: 16}, stripes: 0}"


@pytest.fixture
def train(reid_command, views, tmp_path):
    def run(recipe, *options):
        (tmp_path / "recipe.yaml").write_text(recipe)
        out = tmp_path / "model"
        assert not reid_command("train", views, "--out", out, "--recipe", tmp_path / "recipe.yaml", *options).failure
        return reid.load_model(out)

    return run


def test_the_papers_recipe_is_a_resnet_50_that_never_sees_a_small_image():
    recipe = load_recipe("paper")
    with torch.device("meta"):
        backbone = ReidNetwork(recipe.network).backbone
    assert sum(parameter.numel() for parameter in backbone.parameters()) == 23_508_032
    assert (recipe.network.grid, recipe.augmentation.shrink) == ((24, 8), 0)


def test_a_resnet_starts_from_published_weights(train, tmp_path):
    (tmp_path / "recipe.yaml").write_text(SMALL_RESNET)
    published = ReidNetwork(load_recipe(str(tmp_path / "recipe.yaml")).network).backbone.state_dict()
    assert "layer2.0.downsample.1.running_mean" in published
    save_file(published | {"fc.bias": torch.zeros(3)}, tmp_path / "published.safetensors")
    model = train(SMALL_RESNET, "--init", tmp_path / "published.safetensors", "--epochs", 0.2, "--precision", "fp32")
    assert torch.allclose(model.network.backbone.conv1.weight.float(), published["conv1.weight"], atol=1e-3)
    assert model.decompose([np.zeros((9, 4, 3), np.uint8)]).attention.shape == (1, 26, 2, 1)


def test_a_student_takes_the_recipes_shape_and_learns_from_its_teacher(train, model, tmp_path):
    recipe = (
        TINY_RECIPE.replace("height_px: 32", "height_px: 24").replace("heads", "mlp_width: 40, heads")
        + "loss: {teacher: 1}"
    )
    student = train(recipe, "--init", model, "--epochs", 2)
    assert (student.card.architecture.input.height_px, student.card.architecture.mlp_width) == (24, 40)
    assert "loss_teacher" in (tmp_path / "model" / "training.csv").read_text()
    teacher = reid.load_model(model)
    assert student.seen_uids == teacher.seen_uids
    assert student.held_out_uids == teacher.held_out_uids != set()


@pytest.mark.parametrize("end", ["epochs: 9, until: 0.5", "epochs: 1, until: 0.9"])
def test_early_steps_can_use_fewer_patches(train, monkeypatch, end):
    heights, forward = [], ReidNetwork.forward

    def recording(network, images, **options):
        heights.extend([images.shape[1]] * network.training)
        return forward(network, images, **options)

    monkeypatch.setattr(ReidNetwork, "forward", recording)
    train(
        TINY_RECIPE.replace("early_input: null", f"early_input: {{scale: 0.7, {end}}}"), "--init", "none", "--epochs", 2
    )
    assert heights == [24] * (len(heights) // 2) + [32] * (len(heights) // 2)


def test_two_processes_train_one_model(reid_command, views, orbit, tiny, model, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    command = [*launch, "-m", "reid.cli", "train", views, *tiny, "--epochs", "12", "--out", tmp_path / "model"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Trained 12.0 epochs") == 1
    together, alone = (reid.load_model(path).card.training for path in (tmp_path / "model", model))
    assert together.steps == pytest.approx(alone.steps / 2, rel=0.15)
    scores = reid_command("evaluate", orbit, "--model", tmp_path / "model", "--json").json
    assert scores["rank1"] > 10 * scores["chance_rank1"]
