"""The protocol of tracks from video."""

from dataclasses import replace

import numpy as np

from reid.data.samples import Samples, first_of_each
from reid.scoring.trials import Trial, person_and_camera

CROPS_PER_TRACK = 16


def tracks_trial(crops: Samples) -> Trial:
    crops = thinned(crops)
    first_of_track = first_of_each(person_and_camera(crops), 1)
    is_query = np.bincount(crops.persons[first_of_track])[crops.persons] > 1
    description = (
        f"Tracks, of which up to {CROPS_PER_TRACK} crops each are taken at even steps. All are in the gallery, and "
        "those of people with several tracks are queries. A track is never matched with itself."
    )
    if alone := len(crops[~is_query].uids):
        description += (
            f" The {alone:,} people with one track count as strangers, even if they were seen again unnoticed."
        )
    if is_same_scene := _returns_to_a_scene(crops[first_of_track]):
        description += (
            " Some people's tracks come from one video, and share its light and place, so these scores are an upper "
            "bound."
        )
    return Trial("tracks", description, crops, is_query, np.ones(len(crops), bool), upper_bound=is_same_scene)


def _returns_to_a_scene(tracks: Samples) -> bool:
    """From one crop of each track. An import's `place` is its video; a table that names none may hold just one."""
    scenes = tracks.columns.get("video", tracks.columns.get("place", np.zeros(len(tracks))))
    visits = person_and_camera(replace(tracks, cameras=np.unique(scenes, return_inverse=True)[1]))
    return len(np.unique(visits)) < len(tracks)


def thinned(crops: Samples) -> Samples:
    """Neighbouring frames are near-copies, and would let the longest tracks outvote the others."""
    tracks = person_and_camera(crops)
    order = np.argsort(tracks, kind="stable")
    position = np.empty(len(crops), np.int64)
    position[order] = np.arange(len(crops)) - np.searchsorted(tracks[order], tracks[order])
    step = position * CROPS_PER_TRACK // np.bincount(tracks)[tracks]
    return crops[first_of_each(tracks * CROPS_PER_TRACK + step, 1)]
