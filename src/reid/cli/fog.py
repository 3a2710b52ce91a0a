"""`reid fog`"""

import json
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from airsim_capture import InputError, JsonFlag, show_note
from reid.cli import fog_options, options

DEFAULT_DEMO = Path("demo")
STRANGERS = 3
"""Of the cast, who are left out of the gallery."""
GALLERY_DISTANCES_M = (8, 16)


def fog(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DEMO]", help="The folder of `reid demo`.  [default: demo, made if missing]"),
    ] = None,
    port: fog_options.PortOption = fog_options.HUB_PORT,
    drones: Annotated[int, Option(min=1, max=64, metavar="N", help="How many fly over the town.")] = 3,
    rate: Annotated[float, Option(min=0.001, metavar="N", help="Crops a second for each.")] = 2,
    false_accepts: fog_options.FalseAcceptsOption = 0.01,
    as_json: JsonFlag = False,
) -> None:
    """Start a hub, an edge and drones on the demo's model and cast, and print the live page's address.

    The gallery holds seven of the cast; the other three are strangers. Ctrl-C stops everything.

    \b
    Example:
      reid fog demo
    """
    from reid.cli.demo import demo
    from reid.fog.processes import running
    from reid.fog.serving import own_folder
    from reid.fog.tokens import own_token, write_sign_in_page
    from reid.search.acceptance import check_false_accepts

    check_false_accepts(false_accepts)
    if folder is None and not (DEFAULT_DEMO / "model" / "model.safetensors").is_file():
        show_note(f"There is no model in {DEFAULT_DEMO} yet, so `reid demo` runs first.")
        demo(DEFAULT_DEMO)
    folder = folder or DEFAULT_DEMO
    if not ((folder / "model").is_dir() and (folder / "cast.h5").is_file()):
        raise InputError(f"{folder} holds no model and cast.h5. Make them with: reid demo --out {folder}")
    own = folder / "fog"
    token_file, opener = own / "token", own / "open.html"
    with suppress(KeyboardInterrupt), ExitStack() as held:
        held.enter_context(own_folder(own))
        token, shared = own_token(token_file), ("--token-file", token_file)
        hub = held.enter_context(running("hub", "--port", port, "--state", own / "hub", *shared))
        _index_cast(folder, own / "gallery")
        matching = "--model", folder / "model", "--index", own / "gallery", "--false-accepts", false_accepts
        reporting = "--hub", hub.url, "--name", "edge-1", "--state", own / "edge"
        edge = held.enter_context(running("edge", "--port", 0, *matching, *reporting, *shared))
        flight = "--sim", "embedded", "--loop", "--drones", drones, "--rate", rate
        fleet = held.enter_context(running("drone", "--edge", edge.url, *flight, *shared))
        write_sign_in_page(opener, hub.url, token)
        fields = {"url": hub.url, "edge_url": edge.url, "token_file": str(token_file), "opener": str(opener)}
        text = (
            f"The live page: {hub.url}\nSign in with the token in {token_file}, or open {opener.resolve().as_uri()}\n"
            f"The edge is at {edge.url}, and its index in {own / 'gallery'}. Stop everything with Ctrl-C."
        )
        typer.echo(json.dumps(fields) if as_json else text)
        while not (stopped := [it for it in (hub, edge, fleet) if it.process.poll() is not None]):
            time.sleep(0.2)
        raise stopped[0].failure()


def _index_cast(demo: Path, index: Path) -> None:
    import numpy as np

    from reid.data.listing import list_crops
    from reid.data.opening import open_data
    from reid.search.building import write_index
    from reid.search.calibration import model_identity
    from reid.search.index import open_index
    from reid.search.store import Store

    cast, listing = open_data(demo / "cast.h5").samples, list_crops(demo / "cast.h5")
    known = cast.shows(cast.people.uids[:-STRANGERS]) & np.isin(cast.numbers("distance_m"), GALLERY_DISTANCES_M)
    model = options.open_model(demo / "model", "auto", options.Precision.AUTO)
    is_stale = Store(index).exists and open_index(index).header.model_identity != model_identity(model)
    chosen = np.flatnonzero(known[listing.rows]).tolist()
    with write_index(index, model, overwrite=is_stale) as writer:
        images = [listing.source.image(listing.rows[it]) for it in chosen]
        writer.add(images, [listing.names[it] for it in chosen], [listing.persons[it] for it in chosen])
