"""Build the environments in which the tests run AirSim's own Python clients.

The two cannot share an environment with each other or with this package: each brings its own `msgpackrpc`, and the
older one downgrades msgpack and tornado. Running this again does nothing unless a recipe changed.
"""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

PEERS = Path(__file__).resolve().parent.parent / ".peers"

# One `pip install` per row. The setup script of `airsim` imports the package, so its needs go in first.
RECIPES = {
    "airsim": [
        [
            "setuptools",
            "wheel",
            "numpy",
            "opencv-python-headless",
            "msgpack-rpc-python==0.4.1",
            "backports.ssl_match_hostname",
        ],
        ["--no-deps", "--no-build-isolation", "airsim==1.8.1"],
    ],
    "cosysairsim": [["cosysairsim==3.5.0"]],
}


def python_of(name: str) -> Path:
    return PEERS / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def stamp_of(name: str) -> Path:
    """Written last, so that an interrupted build starts again."""
    return PEERS / name / "recipe.json"


def build(name: str) -> None:
    recipe = json.dumps([sys.version, RECIPES[name]])
    stamp = stamp_of(name)
    if python_of(name).exists() and stamp.exists() and stamp.read_text() == recipe:
        return
    print(f"Building {PEERS / name}", file=sys.stderr)
    venv.create(PEERS / name, with_pip=True, clear=True)
    for arguments in RECIPES[name]:
        subprocess.run([python_of(name), "-m", "pip", "install", "--quiet", *arguments], check=True)
    subprocess.run([python_of(name), "-c", f"import {name}"], check=True)
    stamp.write_text(recipe)


if __name__ == "__main__":
    for client in RECIPES:
        build(client)
