"""Does an ONNX export with `--preprocess torchreid` give the features that torchreid itself gives?

pip install --no-deps --target .peers/torchreid torchreid==0.2.5 torchvision==0.28.0
python benchmarks/torchreid_parity.py DATA

The reference is torchreid's own FeatureExtractor on its OSNet. The weights are random, and the batch norms are fitted
to the crops: otherwise all features point one way and anything would pass. Wrong preprocessing is run as a control.
"""

import importlib
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import numpy as np
import torch

import reid
from airsim_capture import spread
from reid.data.opening import open_data
from reid.models.onnx_input import PRESETS, OnnxInput

CROPS = 48
PEER = Path(__file__).parents[1] / ".peers" / "torchreid"
CONTROLS = {"BGR": {"channels": "bgr"}, "OpenCV's bilinear": {"resize": "opencv_linear"}}


def torchreid_extractor():
    """Skips three __init__ files, which want compiled CUDA operators and the training stack."""
    for name in ("torchvision", "torchreid", "torchreid.reid"):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(PEER.joinpath(*name.split(".")))]
    module = importlib.import_module("torchreid.reid.utils.feature_extractor")
    build = module.build_model
    module.build_model = lambda name, **options: build(name, **options | {"pretrained": False})
    torch.manual_seed(0)
    return module.FeatureExtractor("osnet_x1_0", device="cpu", verbose=False)


def fit_batch_norms(extractor, crops):
    for layer in extractor.model.modules():
        if isinstance(layer, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
            layer.momentum = None
    extractor.model.train()
    extractor(crops)
    extractor.model.eval()


def main(data):
    samples = open_data(Path(data)).samples
    crops = [np.ascontiguousarray(samples.image(index)) for index in spread(range(len(samples)), CROPS)]
    extractor = torchreid_extractor()
    fit_batch_norms(extractor, crops)
    theirs = extractor(crops).numpy()
    theirs /= np.linalg.norm(theirs, axis=1, keepdims=True)
    print(f"{CROPS} crops of {min(map(len, crops))} to {max(map(len, crops))} px")
    print(f"mean cosine between different crops: {(theirs @ theirs.T)[np.triu_indices(CROPS, 1)].mean():.3f}")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "osnet.onnx"
        example, batch = torch.zeros(1, 3, 256, 128), {"images": {0: "batch"}}
        torch.onnx.export(extractor.model, (example,), file, input_names=["images"], dynamic_axes=batch, dynamo=False)
        ours = reid.load_model(file, preprocess="torchreid").embed(crops)
        print(f"--preprocess torchreid: least cosine {np.vecdot(ours, theirs).min():.7f}")
        for name, change in CONTROLS.items():
            wrong = reid.load_model(file, preprocess=OnnxInput(**PRESETS["torchreid"] | change)).embed(crops)
            print(f"control, {name}: least cosine {np.vecdot(wrong, theirs).min():.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
