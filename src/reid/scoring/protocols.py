"""Who is a query, who is in the gallery, and what is left out so that nothing but the person can give a match."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from airsim_capture import InputError
from reid.data.distractors import with_distractors
from reid.data.samples import Data, Role, Samples, first_of_each
from reid.scoring.ranking import Exclusion, Labels, Scores, score_blocks, score_embeddings

QUERIES_PER_PERSON = 4
GALLERY_PEOPLE_SHARE = 0.9
OVERHEAD_DEG = 89.9
MARKET_RULE = "Gallery crops of the query's own person from its own camera are left out."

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

    @cached_property
    def query(self) -> Samples:
        return self.crops[self.is_query]

    @cached_property
    def gallery(self) -> Samples:
        return self.crops[self.is_gallery]

    def score(self, query: NDArray[np.float32], gallery: NDArray[np.float32]) -> Scores:
        return score_embeddings(query, gallery, *self._labels, exclude=self.exclude)

    def score_distances(self, blocks: Iterator[NDArray[np.floating]]) -> Scores:
        return score_blocks(blocks, self._labels, self.exclude)

    def with_distractors(self, other: Data, seen_uids: Collection[str]) -> "Trial":
        crops = with_distractors(self.crops, other, seen_uids)
        added = len(crops) - len(self.crops)
        return replace(
            self,
            description=f"{self.description} {added:,} crops of {other.path.resolve().name} are added as distractors.",
            crops=crops,
            is_query=np.pad(self.is_query, (0, added), constant_values=False),
            is_gallery=np.pad(self.is_gallery, (0, added), constant_values=True),
            distractors=added,
        )

    @property
    def _labels(self) -> Labels:
        return self.query.persons, self.gallery.persons, self.query.cameras, self.gallery.cameras

    def allowed(self, query: int) -> Marks:
        """(G,) the gallery crops that may answer this query."""
        other_camera: Marks = self.gallery.cameras != self.query.cameras[query]
        other_person: Marks = self.gallery.persons != self.query.persons[query]
        return other_camera if self.exclude == "everyone" else other_camera | other_person


def choose_trial(data: Data, seen_uids: Collection[str], grid: GridOptions) -> Trial:
    if data.layout != "grid" and grid.gallery_distance_m is not None:
        raise InputError(f"--gallery names a distance of a grid orbit, and {data.path} is not one. Leave it out.")
    testable = _testable(data)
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
    trial = (
        _grid(data, crops, grid)
        if data.layout == "grid"
        else _split(crops)
        if data.layout == "split"
        else _views(crops)
    )
    _require_a_match(data, trial)
    return replace(trial, seen_people=len(testable[is_seen].uids), flagged_crops=int(unseen.flagged.sum()))


def _testable(data: Data) -> Samples:
    if data.layout == "mixed":
        raise InputError(
            f"{data.path} merges captures that share no protocol: grids with random views, grids through different "
            "lenses, or a control with real people. It can be trained on; to score them, export each by itself."
        )
    if data.layout != "split":
        for_testing = data.samples.with_role(Role.ANY, Role.TEST)
        return for_testing if len(for_testing) else data.samples
    if not all(len(data.samples.with_role(role)) for role in (Role.QUERY, Role.GALLERY)):
        raise InputError(f"{data.path} cannot be scored: that needs images in both query and bounding_box_test.")
    return data.samples.with_role(Role.QUERY, Role.GALLERY)


def _split(crops: Samples) -> Trial:
    description = f"The data set's own queries and gallery. {MARKET_RULE}"
    return Trial("market", description, crops, crops.roles == Role.QUERY, crops.roles == Role.GALLERY)


def _views(crops: Samples) -> Trial:
    is_query = first_of_each(_person_and_camera(crops), 1)
    is_query[is_query] = first_of_each(crops.persons[is_query], QUERIES_PER_PERSON)
    description = (
        f"Random views. Every crop is in the gallery; a person's first crop from each of up to {QUERIES_PER_PERSON} "
        f"cameras is a query. {MARKET_RULE}"
    )
    return Trial("views", description, crops, is_query, np.ones(len(crops), bool))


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
        "Query and gallery share pose, light and spot, so these scores are an upper bound."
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
    return Trial("grid", description, crops, np.ones(len(crops), bool), is_gallery, "everyone")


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
        is_grid = trial.protocol == "grid"
        needed = "direction. Capture at least 2 angles, below 90 degrees" if is_grid else "camera. Add more views"
        raise InputError(f"{data.path}: no query has a true match in the gallery from another {needed}.")


def _person_and_camera(crops: Samples) -> NDArray[np.int64]:
    return np.unique([crops.persons, crops.cameras], axis=1, return_inverse=True)[1].ravel()
