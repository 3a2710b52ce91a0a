"""Who is a query, who is in the gallery, and what is left out so that nothing but the person can give a match."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from airsim_capture import OVERHEAD_DEG, InputError
from reid.data.joining import camera_keys, joined, with_distractors
from reid.data.samples import Data, Role, Samples, first_of_each
from reid.scoring.ranking import Exclusion, Labels, Scores, score_blocks, score_embeddings
from reid.scoring.standings import Standings, StandingsRecorder

QUERIES_PER_PERSON = 4
CROPS_PER_TRACK = 16
GALLERY_PEOPLE_SHARE = 0.9
MARKET_RULE = "Gallery crops of the query's own person from its own camera are left out."
UPPER_BOUND = "Query and gallery share pose, light and spot, so these scores are an upper bound."

Marks = NDArray[np.bool_]


@dataclass(frozen=True)
class GridOptions:
    gallery_distance_m: float | None = None
    """By default, the nearest at which nearly everyone has an unflagged view."""
    allow_different_places: bool = False


@dataclass(frozen=True, eq=False)
class Trial:
    """A protocol, applied to a data set."""

    protocol: str
    description: str
    crops: Samples
    is_query: Marks
    is_gallery: Marks
    exclude: Exclusion = "same_person"
    seen_people: int = 0
    """Left out, because the model was trained or validated on them."""
    flagged_crops: int = 0
    distractors: int = 0
    """The last of `crops`, which come from another data set."""
    upper_bound: bool = False
    """Query and gallery share a scene."""
    gallery_data: str | None = None
    """The name of the other capture that the gallery comes from."""

    @cached_property
    def query(self) -> Samples:
        return self.crops[self.is_query]

    @cached_property
    def gallery(self) -> Samples:
        return self.crops[self.is_gallery]

    def score(self, query: NDArray[np.float32], gallery: NDArray[np.float32]) -> Scores:
        return score_embeddings(query, gallery, *self.labels, exclude=self.exclude)

    def rank(self, blocks: Iterator[NDArray[np.floating]]) -> tuple[Scores, Standings]:
        """From the distances of successive queries."""
        recorder = StandingsRecorder(self.labels, self.exclude, self.crops.people.distractor)
        return score_blocks(recorder.watch(blocks), self.labels, self.exclude), recorder.standings()

    def with_distractors(self, other: Data, seen_uids: Collection[str]) -> "Trial":
        crops = with_distractors(self.crops, other, seen_uids)
        added = len(crops) - len(self.crops)
        return replace(
            self,
            description=f"{self.description} {added:,} crops of {other.name} are added as distractors.",
            crops=crops,
            is_query=np.pad(self.is_query, (0, added), constant_values=False),
            is_gallery=np.pad(self.is_gallery, (0, added), constant_values=True),
            distractors=added,
        )

    @property
    def labels(self) -> Labels:
        return self.query.persons, self.gallery.persons, self.query.cameras, self.gallery.cameras

    def allowed(self, query: int) -> Marks:
        """(G,) the gallery crops that may answer this query."""
        other_camera: Marks = self.gallery.cameras != self.query.cameras[query]
        other_person: Marks = self.gallery.persons != self.query.persons[query]
        return other_camera if self.exclude == "everyone" else other_camera | other_person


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
        return _grid(data, crops, grid)
    trial = _split(crops) if data.layout == "split" else _tracks(crops) if data.layout == "tracks" else _views(crops)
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
        own = _grid(other, gallery, grid)
        gallery = own.gallery
        description += f": its views from {gallery.columns['distance_m'][0]:g} m"
    sides = (data, crops[is_shared]), (other, gallery)
    queries, gallery = (_thinned(it) if source.layout == "tracks" else it for source, it in sides)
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
    return _lines_of_sight(replace(both, columns=angles, cameras=angles["elevation_deg"].round().astype(np.int64)))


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
    is_query = first_of_each(_person_and_camera(crops), 1)
    is_query[is_query] = first_of_each(crops.persons[is_query], QUERIES_PER_PERSON)
    description = (
        f"Every crop is in the gallery; a person's first crop from each of up to {QUERIES_PER_PERSON} "
        f"cameras is a query. {MARKET_RULE}"
    )
    return Trial("views", description, crops, is_query, np.ones(len(crops), bool))


def _tracks(crops: Samples) -> Trial:
    crops = _thinned(crops)
    first_of_track = first_of_each(_person_and_camera(crops), 1)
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
    visits = _person_and_camera(replace(tracks, cameras=np.unique(scenes, return_inverse=True)[1]))
    return len(np.unique(visits)) < len(tracks)


def _thinned(crops: Samples) -> Samples:
    """Neighbouring frames are near-copies, and would let the longest tracks outvote the others."""
    tracks = _person_and_camera(crops)
    order = np.argsort(tracks, kind="stable")
    position = np.empty(len(crops), np.int64)
    position[order] = np.arange(len(crops)) - np.searchsorted(tracks[order], tracks[order])
    step = position * CROPS_PER_TRACK // np.bincount(tracks)[tracks]
    return crops[first_of_each(tracks * CROPS_PER_TRACK + step, 1)]


def _grid(data: Data, crops: Samples, options: GridOptions) -> Trial:
    places = len(np.unique(crops.columns["place"]))
    if places > 1 and not options.allow_different_places:
        raise InputError(
            f"{data.path}: its people stand in {places} different places, so the background could give them away. "
            "Capture everyone on one spot, or pass --allow-different-places."
        )
    crops = replace(crops, cameras=_lines_of_sight(crops))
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


def _lines_of_sight(crops: Samples) -> NDArray[np.int64]:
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


def _person_and_camera(crops: Samples) -> NDArray[np.int64]:
    return np.unique([crops.persons, crops.cameras], axis=1, return_inverse=True)[1].ravel()
