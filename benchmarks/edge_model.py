"""An int8 export, from decoded crops to embeddings, beside its own eager torch and OSNet x1.0 on the same runtime.

pip install --no-deps --target .peers/torchreid torchreid==0.2.5
python benchmarks/edge_model.py DATA MODEL INT8_EXPORT

OSNet is torchreid's own network at its published 256x128, with random weights, since only its speed is measured.
"""

import runpy
import statistics
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

import reid
from reid.data.opening import open_data
from reid.models.card import Preprocessing
from reid.models.exported import OpenVinoNetwork, import_quietly
from reid.models.preprocessing import input_batches

CROPS, ROUNDS = 1024, 3
PEER = Path(__file__).parents[1] / ".peers" / "torchreid"
OSNET_INPUT = Preprocessing(height_px=256, width_px=128)


class Osnet(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.network = runpy.run_path(str(next(PEER.rglob("osnet.py"))))["osnet_x1_0"](pretrained=False)

    def forward(self, images):
        features = self.network(images.permute(0, 3, 1, 2) / 255.0)
        return torch.nn.functional.normalize(features), features[:, :26]


def osnet_runners(crops):
    """Through our own batching and queue, in both of the precisions that can be its fastest."""
    openvino, nncf = import_quietly("openvino"), import_quietly("nncf")
    samples = list(input_batches(crops[:64], OSNET_INPUT, 16))
    graph = openvino.convert_model(Osnet().eval(), example_input=torch.from_numpy(samples[0]), input=[-1, 256, 128, 3])
    card = SimpleNamespace(architecture=SimpleNamespace(input=OSNET_INPUT, embedding_size=512))
    graphs = {"float": graph, "int8": nncf.quantize(graph.clone(), nncf.Dataset(samples), subset_size=len(samples))}
    return {f"OSNet x1.0, OpenVINO {name}": OpenVinoNetwork(it, card, "auto").predict for name, it in graphs.items()}


def main(data, model, export):
    samples = open_data(Path(data)).samples
    crops = [samples.image(index) for index in np.linspace(0, len(samples) - 1, CROPS).astype(int)]
    runners = {"ours, OpenVINO int8": reid.load_model(export).embed}
    runners |= {f"ours, eager torch {it}": reid.load_model(model, "cpu", it).embed for it in ("bf16", "fp32")}
    runners |= osnet_runners(crops)
    rates = {name: [] for name in runners}
    for _ in range(ROUNDS):
        for name, run in runners.items():
            run(crops[:64])
            started = time.perf_counter()
            run(crops)
            rates[name].append(CROPS / (time.perf_counter() - started))
    ours = statistics.median(rates["ours, OpenVINO int8"])
    for name, measured in rates.items():
        rate = statistics.median(measured)
        print(f"{name:<28}{rate:7,.0f} crops/s   ours is {ours / rate:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
