import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO

import pytest
import torch

from reid.cli.app import main
from tests.reid.painted import write_hdf5, write_market, write_market_labels

TINY_RECIPE = """\
network:
  backbone: {width: 32, depth: 1, heads: 2, patch_px: 8}
  input: {height_px: 32, width_px: 16}
early_input: null
optimiser: {scratch_rate: 0.002, head_rate: 0.01}
augmentation: {erase: 0}
"""


@dataclass
class Answer:
    out: str
    err: str
    failure: object

    @property
    def json(self):
        assert not self.failure, self.failure
        return json.loads(self.out)


def run_reid(*arguments):
    out, err = StringIO(), StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        patch.setattr(sys, "argv", ["reid", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
    return Answer(out.getvalue(), err.getvalue(), stop.value.code)


@pytest.fixture(scope="package", autouse=True)
def _isolated(tmp_path_factory):
    """The user's cache is left alone; and networks this small run faster on one thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REID_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OMP_NUM_THREADS", "1")
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def reid_command():
    return run_reid


@pytest.fixture(scope="package")
def shelf(tmp_path_factory):
    return tmp_path_factory.mktemp("reid")


@pytest.fixture(scope="package")
def tiny(shelf):
    """The options that train a tiny network without a download."""
    (shelf / "tiny.yaml").write_text(TINY_RECIPE)
    return "--recipe", shelf / "tiny.yaml", "--init", "none"


@pytest.fixture(scope="package")
def market(shelf):
    return write_market(shelf / "market")


@pytest.fixture(scope="package")
def market_labels(shelf):
    return write_market_labels(shelf / "labels.mat")


@pytest.fixture(scope="package")
def views(shelf):
    return write_hdf5(shelf / "views.h5", range(200, 240), kind="views", distances=(6, 12))


@pytest.fixture(scope="package")
def orbit(shelf):
    return write_hdf5(shelf / "orbit.h5", range(300, 336))


@pytest.fixture(scope="package")
def model(shelf, views, tiny):
    assert run_reid("train", views, "--out", shelf / "model", *tiny, "--epochs", 12, "--json").json["steps"] > 50
    return shelf / "model"
