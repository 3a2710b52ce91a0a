"""Who is a query, who is in the gallery, and what is left out so that nothing but the person can give a match."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from airsim_capture import InputError
from reid.data.joining import camera_keys, joined
from reid.data.samples import Data, Role, Samples, first_of_each
from reid.scoring.grid_protocol import UPPER_BOUND, GridOptions, grid_trial, lines_of_sight
from reid.scoring.track_protocol import thinned, tracks_trial
from reid.scoring.trials import Trial, person_and_camera

QUERIES_PER_PERSON = 4
MARKET_RULE = "Gallery crops of the query's own person from its own camera are left out."


def choose_trial(data: Data, seen_uids: Collection[str], grid: GridOptions, gallery_data: Data | None = None) -> Trial:
    """`gallery_data` is another capture of the same people, which takes the place of the data's own gallery."""
    if (gallery_data or data).layout != "grid" and grid.gallery_distance_m is not None:
        raise InputError(
            f"--gallery names a distance of a grid orbit, and {(gallery_data or data).path} is not one. Leave it out."
        )
    testable = _testable(data, [Role.QUERY] if gallery_data else [Role.QUERY, Role.GALLERY])
    is_seen = testable.shows(seen_uids)
    if is_seen.all():
        raise InputError(
            f"The model was trained or validated on all {len(testable.uids):,} people of {data.path}, so a score "
            "would flatter it. Test on other people, for example: capture orbit --random 200 --seed 99"
        )
    unseen = testable[~is_seen]
    crops = unseen[~unseen.flagged]
    if len(crops.uids) < 2:
        raise InputError(
            f"{data.path}: ranking needs at least 2 people, and {len(crops.uids)} remain after leaving out those the "
            f"model has seen and {unseen.flagged.sum():,} flagged crops. Capture more people."
        )
    trial = _across(data, crops, gallery_data, seen_uids, grid) if gallery_data else _within(data, crops, grid)
    _require_a_match(data, trial)
    flagged = trial.flagged_crops + int(unseen.flagged.sum())
    return replace(trial, seen_people=len(testable[is_seen].uids), flagged_crops=flagged)


def _within(data: Data, crops: Samples, grid: GridOptions) -> Trial:
    if data.layout == "grid":
        return grid_trial(data, crops, grid)
    trial = (
        _split(crops) if data.layout == "split" else tracks_trial(crops) if data.layout == "tracks" else _views(crops)
    )
    if data.same_scene:
        return replace(trial, description=f"{trial.description} It was a grid orbit. {UPPER_BOUND}", upper_bound=True)
    return trial


def _across(data: Data, crops: Samples, other: Data, seen_uids: Collection[str], grid: GridOptions) -> Trial:
    if exported := [it.path for it in (data, other) if it.renumbered_cameras]:
        raise InputError(
            f"--gallery-data: {exported[0]} was exported with new camera numbers, so a crop could be matched with its "
            "own copy. Give the captures as HDF5 files."
        )
    offered = _testable(other, [Role.GALLERY])
    offered = offered[~offered.shows(seen_uids)]
    gallery = offered[~offered.flagged]
    mend = (
        "Capture both with the same --random, --seed and --boost-rare, or manifest, and a grid's gallery with "
        "--preset across; in a CSV, add a uid column."
    )
    if not (is_shared := crops.shows(gallery.uids)).any():
        raise InputError(
            f"--gallery-data {other.path} shows none of the tested people of {data.path}, such as "
            f"{crops.uids[0]}. {mend}"
        )
    description = f"Queries from {data.name}, against a gallery from {other.name}"
    if other.layout == "grid":
        own = grid_trial(other, gallery, grid)
        gallery = own.gallery
        description += f": its views from {gallery.columns['distance_m'][0]:g} m"
    sides = (data, crops[is_shared]), (other, gallery)
    queries, gallery = (thinned(it) if source.layout == "tracks" else it for source, it in sides)
    both, is_same_scene = joined(queries, gallery), data.layout == other.layout == "grid"
    grid_rule = f"All views from the query's own direction are left out. Both are grid orbits. {UPPER_BOUND}"
    description += f". {grid_rule if is_same_scene else MARKET_RULE}"
    if absent := len(crops[~is_shared].uids):
        description += f" {absent:,} of the {len(crops.uids):,} people are not in the gallery, and are left out. {mend}"
    is_query = np.arange(len(both)) < len(queries)
    return Trial(
        protocol="across",
        description=description,
        crops=replace(both, cameras=_cameras_across(both, (queries, gallery), is_same_scene)),
        is_query=is_query,
        is_gallery=~is_query,
        exclude="everyone" if is_same_scene else "same_person",
        flagged_crops=int(offered.flagged.sum()),
        upper_bound=is_same_scene,
        gallery_data=other.name,
    )


def _cameras_across(both: Samples, sides: tuple[Samples, Samples], is_same_scene: bool) -> NDArray[np.int64]:
    """Each file numbers its own cameras, so they are matched by name, or in one scene by direction."""
    if not is_same_scene:
        return np.unique(np.concatenate([camera_keys(side) for side in sides]), return_inverse=True)[1]
    angles = {name: np.concatenate([it.columns[name] for it in sides]) for name in ("azimuth_deg", "elevation_deg")}
    return lines_of_sight(replace(both, columns=angles, cameras=angles["elevation_deg"].round().astype(np.int64)))


def _testable(data: Data, roles: list[Role]) -> Samples:
    """`roles` are those that a data set with queries and a gallery of its own must have."""
    if data.layout == "mixed":
        raise InputError(
            f"{data.path} merges captures that share no protocol: grids with random views, grids through different "
            "lenses, or a control with real people. It can be trained on; to score them, export each by itself."
        )
    if data.layout != "split":
        for_testing = data.samples.with_role(Role.ANY, Role.TEST)
        return for_testing if len(for_testing) else data.samples
    if not all(len(data.samples.with_role(role)) for role in roles):
        gallery = "bounding_box_test" if data.path.is_dir() else "gallery"
        raise InputError(f"{data.path} cannot be scored: that needs images in both query and {gallery}.")
    return data.samples.with_role(*roles)


def _split(crops: Samples) -> Trial:
    description = f"The data set's own queries and gallery. {MARKET_RULE}"
    return Trial("market", description, crops, crops.roles == Role.QUERY, crops.roles == Role.GALLERY)


def _views(crops: Samples) -> Trial:
    is_query = first_of_each(person_and_camera(crops), 1)
    is_query[is_query] = first_of_each(crops.persons[is_query], QUERIES_PER_PERSON)
    description = (
        f"Every crop is in the gallery; a person's first crop from each of up to {QUERIES_PER_PERSON} "
        f"cameras is a query. {MARKET_RULE}"
    )
    return Trial("views", description, crops, is_query, np.ones(len(crops), bool))


def _require_a_match(data: Data, trial: Trial) -> None:
    query, gallery = trial.query, trial.gallery
    lowest, highest = np.full(len(query.people.uids), np.inf), np.full(len(query.people.uids), -np.inf)
    np.minimum.at(lowest, gallery.persons, gallery.cameras)
    np.maximum.at(highest, gallery.persons, gallery.cameras)
    if not ((lowest[query.persons] < query.cameras) | (highest[query.persons] > query.cameras)).any():
        needed = {
            "grid": "direction. Capture at least 2 angles, below 90 degrees",
            "tracks": "track. Join tracks into identities with `capture import --identities`, or in the CSV",
        }.get("grid" if trial.exclude == "everyone" else data.layout, "camera. Add more views")
        raise InputError(f"{data.path}: no query has a true match in the gallery from another {needed}.")
