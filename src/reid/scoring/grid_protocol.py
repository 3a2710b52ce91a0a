"""The protocol of a grid orbit."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from airsim_capture import OVERHEAD_DEG, InputError
from reid.data.samples import Data, Samples
from reid.scoring.trials import Trial

GALLERY_PEOPLE_SHARE = 0.9
UPPER_BOUND = "Query and gallery share pose, light and spot, so these scores are an upper bound."


@dataclass(frozen=True)
class GridOptions:
    gallery_distance_m: float | None = None
    """By default, the nearest at which nearly everyone has an unflagged view."""
    allow_different_places: bool = False


def grid_trial(data: Data, crops: Samples, options: GridOptions) -> Trial:
    places = len(np.unique(crops.columns["place"]))
    if places > 1 and not options.allow_different_places:
        raise InputError(
            f"{data.path}: its people stand in {places} different places, so the background could give them away. "
            "Capture everyone on one spot, or pass --allow-different-places."
        )
    crops = replace(crops, cameras=lines_of_sight(crops))
    nearest_m = _nearest_whole_distance(crops)
    wanted_m = options.gallery_distance_m
    distance_m = nearest_m if wanted_m is None else _named_distance(data, crops, wanted_m)
    too_near = crops.columns["distance_m"] < min(nearest_m, distance_m)
    crops = crops[~too_near]
    setting = (
        UPPER_BOUND
        if places == 1
        else f"People stand in {places} different places, so the background may give them away."
    )
    description = (
        f"Grid orbit. The gallery is the views from {distance_m:g} m; all those from the query's own direction are "
        f"left out, for everyone. {setting}"
    )
    if too_near.any():
        description += (
            f" The {too_near.sum():,} nearer crops are left out, since too few people have usable views there."
        )
    is_gallery = crops.columns["distance_m"] == distance_m
    return Trial("grid", description, crops, np.ones(len(crops), bool), is_gallery, "everyone", upper_bound=True)


def lines_of_sight(crops: Samples) -> NDArray[np.int64]:
    """By azimuth where there are several: at another distance, another altitude can be the very same line of sight."""
    azimuths = crops.columns["azimuth_deg"] % 360
    lines = azimuths if len(np.unique(azimuths)) > 1 else crops.cameras
    # Straight overhead, the azimuth only turns the picture.
    return np.unique(np.where(crops.columns["elevation_deg"] >= OVERHEAD_DEG, -1, lines), return_inverse=True)[1]


def _nearest_whole_distance(crops: Samples) -> float:
    """Close up, only the shortest people may fit the frame, and a gallery of those would test hardly anyone."""
    distances = np.unique(crops.columns["distance_m"])
    people = np.array([len(np.unique(crops.persons[crops.columns["distance_m"] == it])) for it in distances])
    return float(distances[np.argmax(people >= GALLERY_PEOPLE_SHARE * people.max())])


def _named_distance(data: Data, crops: Samples, wanted_m: float) -> float:
    distances = np.unique(crops.columns["distance_m"])
    nearest = float(distances[np.abs(distances - wanted_m).argmin()])
    if not abs(nearest - wanted_m) < 0.01:
        listed = ", ".join(f"{distance:g}" for distance in distances)
        raise InputError(f"--gallery {wanted_m:g}: {data.path} has no views from there. Choose from: {listed}.")
    return nearest
