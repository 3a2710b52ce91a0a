"""What the peers of render.py share: their arguments, their share of the views, and the timed loop."""

import sys
from pathlib import Path

import numpy as np


def serve(renderer_class, script):
    """Warm up, then draw this process's views once for every line of input."""
    folder, first, step, threads = Path(sys.argv[1]), *map(int, sys.argv[2:])
    data = dict(np.load(folder / "scenes.npz"))
    renderer, views = renderer_class(data, threads), range(first, len(data["scene"]), step)
    if first == 0:
        np.save(folder / f"{Path(script).stem}.npy", renderer.picture(0, folder))
    for view in views[:: max(len(views) // 20, 4)]:
        renderer.draw(view)
    print("\ndrew 0", flush=True)
    for _ in sys.stdin:
        for view in views:
            renderer.draw(view)
        print(f"\ndrew {len(views)}", flush=True)
