import json
import os
import shutil

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.nn import functional

import reid
from airsim_capture import InputError
from reid.data.degradation import Shrink
from reid.data.opening import open_data
from reid.features.cache import FeatureCache
from reid.features.extraction import Extractor
from reid.models.card import VitShape
from reid.models.pretrained import load_published
from reid.models.vit import VisionTransformer
from tests.reid.painted import paint, write_hdf5


def test_images_of_any_size_give_unit_embeddings_and_probabilities(model):
    loaded, random = reid.load_model(model), np.random.default_rng(0)
    images = [paint(person, height, random) for person, height in enumerate([1, 5, 64, 500] * 10)]
    prediction = loaded.predict(images)
    assert (prediction.embeddings.shape, prediction.embeddings.dtype) == ((40, 128), np.float32)
    assert np.linalg.norm(prediction.embeddings, axis=1) == pytest.approx(1, abs=1e-5)
    assert prediction.attributes.shape == (40, 26)
    assert 0 <= prediction.attributes.min() < prediction.attributes.max() <= 1
    assert loaded.embed(images[37:38])[0] @ prediction.embeddings[37] > 0.999
    assert reid.load_model(model, precision="fp32").embed(images[2:3])[0] @ prediction.embeddings[2] > 0.99
    assert loaded.embed([]).shape == (0, 128)


@pytest.mark.parametrize("image", [np.zeros((8, 4, 3)), np.zeros((8, 4), np.uint8), np.zeros((0, 4, 3), np.uint8)])
def test_what_is_no_rgb_image_is_refused(model, image):
    with pytest.raises(InputError, match="RGB uint8"):
        reid.load_model(model).embed([image])


def test_wrong_checkpoints_are_refused(model, tmp_path):
    file, weights = tmp_path / "model.safetensors", load_file(model / "model.safetensors")
    with safe_open(model / "model.safetensors", "pt") as stored:
        card = json.loads(stored.metadata()["reid"])
    for write, message in [
        (lambda: None, "holds no model.safetensors"),
        (lambda: file.write_bytes((model / file.name).read_bytes()[:-100]), "cut off"),
        (lambda: torch.save(weights, file), "never loaded"),
        (lambda: save_file(weights, file), "not written by this toolkit"),
        (lambda: save_file(weights, file, {"reid": json.dumps(card | {"format_version": 2})}), "Upgrade"),
        (lambda: save_file(dict(list(weights.items())[1:]), file, {"reid": json.dumps(card)}), "do not fit"),
    ]:
        write()
        with pytest.raises(InputError, match=message):
            reid.load_model(tmp_path)


def test_published_weights_compute_what_dinov2_does(tmp_path):
    """Against the published design, written with torch's convolution and attention on the published names."""
    layer, projection = "encoder.layer.0", "embeddings.patch_embeddings.projection"
    squares = [f"attention.attention.{part}" for part in ("query", "key", "value")] + ["attention.output.dense"]
    shapes = {f"{layer}.{name}": (16, 16) for name in squares} | {projection: (16, 3, 4, 4), "layernorm": (16,)}
    shapes |= {f"{layer}.norm1": (16,), f"{layer}.norm2": (16,)}
    shapes |= {f"{layer}.mlp.fc1": (64, 16), f"{layer}.mlp.fc2": (16, 64)}
    shapes = {f"{name}.{kind}": it[:end] for name, it in shapes.items() for kind, end in (("weight", 4), ("bias", 1))}
    shapes |= {f"{layer}.layer_scale{index}.lambda1": (16,) for index in (1, 2)}
    shapes |= {"embeddings.cls_token": (1, 1, 16), "embeddings.position_embeddings": (1, 10, 16)}
    generator = torch.Generator().manual_seed(0)
    weights = {name: 0.3 * torch.randn(shape, generator=generator) for name, shape in shapes.items()}

    def both(name):
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def linear(tokens, name):
        return functional.linear(tokens, *both(f"{layer}.{name}"))

    def norm(tokens, name):
        return functional.layer_norm(tokens, (16,), *both(name), eps=1e-6)

    pixels = torch.randn(1, 3, 12, 12, generator=generator)
    patches = functional.conv2d(pixels, *both(projection), stride=4).flatten(2).mT
    tokens = torch.cat([weights["embeddings.cls_token"], patches], 1) + weights["embeddings.position_embeddings"]
    heads = [linear(norm(tokens, f"{layer}.norm1"), name).view(10, 2, 8).transpose(0, 1) for name in squares[:3]]
    attended = functional.scaled_dot_product_attention(*heads).transpose(0, 1).flatten(1)
    tokens = tokens + linear(attended, squares[3]) * weights[f"{layer}.layer_scale1.lambda1"]
    hidden = functional.gelu(linear(norm(tokens, f"{layer}.norm2"), "mlp.fc1"))
    expected = norm(tokens + linear(hidden, "mlp.fc2") * weights[f"{layer}.layer_scale2.lambda1"], "layernorm")

    backbone = VisionTransformer(VitShape(width=16, depth=1, heads=2, patch_px=4), (3, 3))
    load_published(backbone, weights, tmp_path)
    whole, feature_map = backbone(pixels.permute(0, 2, 3, 1))
    torch.testing.assert_close(torch.cat([whole[:, None], feature_map.flatten(1, 2)], 1), expected)
    with pytest.raises(InputError, match="fit the recipe's backbone"):
        load_published(VisionTransformer(VitShape(width=32, depth=1, heads=2, patch_px=4), (3, 3)), weights, tmp_path)


def test_the_cache_follows_content_not_names(model, tmp_path):
    loaded, cache = reid.load_model(model), FeatureCache(tmp_path / "cache")

    def extract(path, *degradation):
        extractor = Extractor(loaded, cache)
        return extractor.features(open_data(path).samples, *degradation).embeddings, extractor.computed

    first = write_hdf5(tmp_path / "first.h5", [1, 2])
    fresh, computed = extract(first)
    cached, recomputed = extract(shutil.copy(first, tmp_path / "copy.h5"))
    assert (computed, recomputed) == (18, 0)
    assert np.array_equal(fresh, cached)
    assert extract(first, Shrink(0.25))[1] == 18
    assert extract(write_hdf5(tmp_path / "other.h5", [1, 3]))[1] == 18
    for entry in cache.folder.iterdir():
        entry.write_bytes(entry.read_bytes()[:200])
    assert np.array_equal(extract(first)[0], fresh)
    loaded.fingerprint = "another model"
    assert extract(first)[1] == 18


def test_the_cache_drops_its_oldest_entries_and_survives_a_folder_it_cannot_write(model, tmp_path):
    prediction = reid.load_model(model).predict([np.zeros((8, 4, 3), np.uint8)])
    FeatureCache(tmp_path).put("old", prediction)
    (old,) = tmp_path.iterdir()
    os.utime(old, (0, 0))
    cache = FeatureCache(tmp_path, most_bytes=old.stat().st_size)
    cache.put("new", prediction)
    cache.trim()
    assert (cache.get("old"), cache.get("new") is None) == (None, False)

    (tmp_path / "file").touch()
    blocked = FeatureCache(tmp_path / "file" / "cache")
    blocked.put("new", prediction)
    assert blocked.get("new") is None
