"""`reid drone`"""

import math
import time
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from airsim_capture import InputError, JsonFlag, show_note, show_result
from reid.cli import fog_options as fog


def drone(
    data: fog.FlightArgument = None,
    edge: Annotated[str, Option(metavar="URL", help="The edge's address.")] = f"http://{fog.LOOPBACK}:{fog.EDGE_PORT}",
    token_file: fog.TokenOption = None,
    sim: fog.SimOption = None,
    asset: fog.AssetOption = None,
    manifest: fog.ManifestOption = None,
    random: fog.RandomOption = None,
    seed: fog.SeedOption = 0,
    boost_rare: fog.BoostRareOption = 0.0,
    name: Annotated[str, Option(help="On the hub's page. Several drones are numbered.")] = "drone",
    drones: Annotated[int, Option(min=1, max=64, metavar="N", help="Fly this many, which share out DATA.")] = 1,
    rate: Annotated[float, Option(metavar="N", help="Crops a second for each; 0 for as many as it can send.")] = 30,
    crops: Annotated[int | None, Option(min=1, metavar="N", help="Stop each after this many.")] = None,
    loop: Annotated[bool, Option("--loop", help="Start over at the end, until Ctrl-C or --crops.")] = False,
    bandwidth: Annotated[float | None, Option(metavar="MBIT/S", help="Cap each drone's link.")] = None,
    delay: Annotated[float, Option(metavar="MS", help="Add this to each direction.")] = 0,
    jpeg: Annotated[
        int | None, Option(min=1, max=100, metavar="QUALITY", help="Send JPEG.  [default: the exact pixels]")
    ] = None,
    batch: Annotated[int, Option(min=1, max=256, metavar="N", help="The most crops in one request.")] = 16,
    patience: Annotated[float, Option(min=0, metavar="S", help="How long to try again while the edge is away.")] = 120,
    log: Annotated[Path | None, Option(metavar="FILE", help="Append each answer to this, as a line of JSON.")] = None,
    ca_file: fog.CaOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Replay a data set or fly a simulator, and send an edge the crops with their time and geometry.

    \b
    Examples:
      reid drone orbit.h5 --edge http://127.0.0.1:8701 --bandwidth 2 --delay 40
      reid drone --sim embedded --drones 3 --rate 2 --loop
    """
    from airsim_capture import open_patrol
    from reid.data.opening import open_data
    from reid.fog.client import Peer
    from reid.fog.drone import Drone, Sending, fly_together
    from reid.fog.flights import fly, replayed_crops, shared_out
    from reid.fog.links import Link
    from reid.fog.logbook import Logbook, sparingly
    from reid.fog.processes import end_with_starter

    fog.check_flight(data, sim, asset, manifest, random, seed, boost_rare)
    fog.check_name(name)
    if not (rate == 0 or 0.001 <= rate < math.inf):
        raise InputError(f"--rate is crops a second, from 0.001; or 0 for no limit. Not {rate:g}.")
    links = [Link.of(math.inf if bandwidth is None else bandwidth, delay) for _ in range(drones)]
    names = [f"{name}-{number + 1}" for number in range(drones)] if drones > 1 else [name]
    sending = Sending(batch=batch, buffer=256 if rate else batch, patience_s=patience)
    with ExitStack() as held:
        peers = [held.enter_context(Peer(edge, fog.token_path(token_file), ca_file)) for _ in names]
        if data:
            flights = shared_out(replayed_crops(open_data(data)), drones, jpeg, loop)
        else:
            opening = open_patrol(str(sim), asset or ["all"], manifest, random, seed, boost_rare, show_note)
            patrol = held.enter_context(opening)
            flights = [fly(patrol, number, None if loop else 1, jpeg) for number in range(drones)]
        logbook = Logbook(held.enter_context(log.open("a", encoding="utf-8")) if log else None)
        note = sparingly(show_note)
        fleet = [Drone(*own, sending, logbook.record, note) for own in zip(names, peers, links, strict=True)]
        for member in fleet:
            held.callback(member.stop)
        end_with_starter()
        started = time.monotonic()
        with suppress(KeyboardInterrupt):
            fly_together(fleet, [islice(it, crops) for it in flights], rate, 1 if rate else batch)
            for member in fleet:
                member.finish()
        fields = logbook.summary() | {
            "crops": sum(it.taken for it in fleet),
            "seconds": round(time.monotonic() - started, 3),
            "sent_bytes": sum(it.up.carried_bytes for it in links),
            "received_bytes": sum(it.down.carried_bytes for it in links),
            "retries": sum(it.retries for it in fleet),
        }
    show_result(_describe(fields), fields, as_json)


def _describe(fields: dict[str, Any]) -> str:
    lines = [
        "{acknowledged:,} of {crops:,} crops were acknowledged in {seconds:.1f} s, with {retries:,} retries.",
        "Bytes: {sent_bytes:,} sent, {received_bytes:,} received.",
        "From camera to answer: p50 {p50_ms:,.0f} ms, p99 {p99_ms:,.0f} ms.",
        "Matched: {matched:,}; by name, {matched_right:,} rightly and {matched_wrong:,} wrongly.",
    ]
    return "\n".join(lines if fields["acknowledged"] else lines[:2]).format(**fields)
