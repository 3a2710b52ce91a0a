"""Everything that the live page shows, in one answer."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from reid.fog.messages import EdgeStatus
from reid.fog.meters import Meter, percentiles_ms
from reid.fog.sightings import Row, Sightings, described

RECENT_SIGHTINGS = 1000
RECENT_S = 60
MAPPED_SIGHTINGS = 400
MATCHES = 24
TRAIL = 8
SILENT_S = 5
"""An edge that has said nothing for this long counts as away."""

_HOPS = {
    "drone_to_edge": ("time", "arrived"),
    "edge": ("arrived", "answered"),
    "edge_to_hub": ("answered", "stored"),
    "whole": ("time", "stored"),
}


@dataclass
class Contact:
    """What the hub has heard from one edge since it started."""

    heard: float = 0.0
    status: EdgeStatus | None = None
    received: Meter = field(default_factory=Meter)


def overview(sightings: Sightings, contacts: Mapping[str, Contact]) -> Row:
    now, latest = time.time(), sightings.latest(RECENT_SIGHTINGS)
    recent = [row for row in latest if row["stored"] > now - RECENT_S]
    edges = [
        {
            "name": name,
            "away": now - contact.heard > SILENT_S,
            "hub_bytes_per_s": contact.received.per_second,
            **contact.status.model_dump(),
        }
        for name, contact in sorted(contacts.items())
        if contact.status
    ]
    return {
        "now": now,
        "stored": sightings.count,
        "last": latest[0]["number"] if latest else 0,
        "keep_s": sightings.keep_s,
        "release": sightings.release(),
        "edges": edges,
        "delays": {hop: percentiles_ms(row[end] - row[start] for row in recent) for hop, (start, end) in _HOPS.items()},
        "drones": _drones(latest),
        "places": [
            {"x_m": row["target_x_m"], "y_m": row["target_y_m"], "person": row["person"], "stored": row["stored"]}
            for row in latest[:MAPPED_SIGHTINGS]
            if row["target_x_m"] is not None
        ],
        "matches": described(sightings.latest(MATCHES, only_matches=True)),
    }


def _drones(latest: list[Row]) -> list[Row]:
    """Each as its newest sighting left it, with the positions before."""
    drones: dict[str, Row] = {}
    for row in latest:
        if row["drone"] not in drones:
            facts = {name: row[name] for name in ("edge", "stored", "altitude_m", "target_x_m", "target_y_m")}
            drones[row["drone"]] = {"name": row["drone"], **facts, "crops": 0, "matches": 0, "trail": []}
        drone = drones[row["drone"]]
        drone["crops"] += 1
        drone["matches"] += row["person"] is not None
        if row["drone_x_m"] is not None and len(drone["trail"]) < TRAIL:
            drone["trail"].append((row["drone_x_m"], row["drone_y_m"]))
    return [drones[name] for name in sorted(drones)]
