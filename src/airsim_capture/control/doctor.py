"""Tries out everything that a capture from Unreal needs, and says what to change."""

import re
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from pathlib import Path

from airsim_capture.control.doctor_pictures import draw_views
from airsim_capture.control.doctor_report import Diagnosis, FoundPerson
from airsim_capture.control.doctor_settings import check_server
from airsim_capture.control.roi import take_crop
from airsim_capture.control.unreal import Unreal
from airsim_capture.foundation.atomic import write_atomically
from airsim_capture.foundation.errors import InputError, SimulatorError, ViewError
from airsim_capture.foundation.images import encode_png
from airsim_capture.foundation.names import file_stem
from airsim_capture.foundation.progress import Progress, no_progress
from airsim_capture.geometry.axes import flip_ned
from airsim_capture.people.person import Person
from airsim_capture.planning.grid import GridPlan
from airsim_capture.planning.plan import Kept
from airsim_capture.scenes.shot import Shot
from airsim_capture.simulators.airsim.actors import possible_people, short_name
from airsim_capture.simulators.airsim.casting import STRANGERS_WITHIN_M, Casting, Role, as_measured
from airsim_capture.simulators.airsim.simulator import AirSimSimulator
from airsim_capture.simulators.airsim.stagehand import can_move
from airsim_capture.simulators.airsim.survey import inspection_camera
from airsim_capture.storage.records import Flag, TakenCrop

HEIGHT_TOLERANCE_M = 0.12
"""The measure includes hair, hats and heels."""
SLOW_VIEW_S = 1.5
CLEAR_ABOVE = 0.9
SIGHT_LINE_DISTANCES_M = (6.0, 18.0, 36.0)
TIMED_DISTANCES_M = (10.0, 11.0, 12.0, 13.0)
_CAPTIONS = {0.0: "front: they should face you", 90.0: "side: they should face right"}


def diagnose(
    unreal: Unreal, listed: Sequence[Person], assets: Sequence[str], out: Path, progress: Progress = no_progress
) -> Diagnosis:
    """Looks at those in `assets`, or at everyone who is listed or found. Their pictures go into `out`."""
    diagnosis = check_server(unreal.session)
    try:
        casting = Casting(unreal.session, listed)
        if roles := _find_people(unreal, casting, assets, diagnosis):
            stage = None if unreal.session.options.in_place else casting.stage(roles)
            if stage:
                diagnosis.stage_ned_m = _rounded(flip_ned(stage.position_m))
                diagnosis.add("stage", f"at {_typed(diagnosis.stage_ned_m)}", casting.ground_fault(stage))
            trial = _Trial(unreal, unreal.simulator(casting, roles, stage), diagnosis)
            with progress("Looking", len(roles) + 1) as advance:
                for role, found in zip(roles, diagnosis.people, strict=True):
                    trial.look_at(role, found, out)
                    advance(1)
                trial.check_masks()
                trial.check_sight_lines(roles[0].person)
                trial.time_views(roles[0].person)
                advance(1)
    except (InputError, SimulatorError) as error:
        diagnosis.add("capture", "cannot go on", str(error))
    return diagnosis


def _find_people(unreal: Unreal, casting: Casting, assets: Sequence[str], diagnosis: Diagnosis) -> list[Role]:
    names = [asset for asset in assets if asset.casefold() != "all"]
    if not names:
        strangers = _movable_strangers(unreal, casting, diagnosis)
        shorts = [short_name(actor).lower() for actor in possible_people(casting.actors)]
        taken = {person.name.casefold() for person in casting.listed} | {"all"}
        is_free = {short: shorts.count(short) == 1 and short not in taken for short in shorts}
        names = [person.name for person in casting.listed]
        names += sorted(short if is_free[short := short_name(actor).lower()] else actor for actor in strangers)
    roles = []
    for name in names:
        try:
            roles.append(casting.role(name))
        except InputError as error:
            diagnosis.add(name, "not found", str(error))
    mend = (
        f"Drag a MetaHuman's blueprint into the level, onto open ground within {STRANGERS_WITHIN_M:g} m of the "
        "PlayerStart. If it stands elsewhere or is not named BP_..., pass --asset NAME."
    )
    diagnosis.add("people", f"{len(roles)} found among {len(casting.actors):,} actors", None if roles else mend)
    diagnosis.draft = list(casting.listed)
    for role in roles:
        _describe(role, diagnosis)
    return roles


def _movable_strangers(unreal: Unreal, casting: Casting, diagnosis: Diagnosis) -> list[str]:
    """A bollard or a statue has a person's shape too, and one that is Static would stop every trial."""
    session = unreal.session
    homes = casting.strangers(session.options.stage_ned_m or (0, 0, 0))
    if session.options.in_place:
        return list(homes)
    if fixed := [actor for actor, home in homes.items() if not can_move(session, unreal.journal, actor, home)]:
        mend = "If one of them is a person, make it Movable and keep it in the persistent level."
        diagnosis.add("scenery", f"left out, as they cannot be moved: {', '.join(fixed)}", mend, "warn")
    return [actor for actor in homes if actor not in fixed]


def _describe(role: Role, diagnosis: Diagnosis) -> None:
    person, actor, figure = role.person, role.member.actor, role.figure
    measured = as_measured(person, figure)
    position = _rounded(role.member.home.position) if role.member.home else None
    height_m, pivot = (measured.height_m, measured.pivot) if figure else (None, None)
    diagnosis.people.append(FoundPerson(person.name, actor, role.is_listed, position, height_m, pivot))
    if not role.is_listed:
        diagnosis.draft.append(person.model_copy(update={"actor": re.escape(actor)}))
    found = f"{actor} at {_typed(position)}" if position else f"{actor}, spawned"
    if figure:
        found += f", {height_m:.2f} m tall, pivot at the {pivot}"
    if fault := role.pivot_fault():
        diagnosis.add(person.name, found, fault)
    elif position and not figure:
        diagnosis.add(person.name, f"{found}, not measured", "Stand them on level ground, 2 m from anything.", "warn")
    else:
        is_off = abs(measured.height_m - person.height_m) > HEIGHT_TOLERANCE_M
        mend = f"The manifest has {person.height_m:.2f} m. Unless a hat explains that, write `height_m: {height_m}`."
        diagnosis.add(person.name, found, mend if is_off else None, "warn")


@dataclass
class _Trial:
    unreal: Unreal
    simulator: AirSimSimulator
    diagnosis: Diagnosis

    def look_at(self, role: Role, found: FoundPerson, out: Path) -> None:
        person = role.person
        views = []
        for shot in self._shots(person, azimuths_deg=tuple(_CAPTIONS), distances_m=(4.0,), elevations_deg=(8.0,)):
            subject = shot.subject
            camera = inspection_camera(self.unreal.session, subject.middle_m, subject.spot.heading_deg, shot.view)
            try:
                crop = self._take(Shot(shot.key, subject, shot.scene, camera, shot.view, ""), ["frames"])
            except ViewError as error:
                return self.diagnosis.add(person.name, "could not be pictured", str(error))
            views.append((f"{person.name}, {_CAPTIONS[shot.view.azimuth_deg]}", crop))
        found.mask_works = self.simulator.likenesses[person.uid].colour is not None
        found.picture = out / f"{file_stem(person.name)}.png"
        write_atomically(found.picture, encode_png(draw_views(views)))
        for flag, found_text, change in ((Flag.DARK, "very dark", "Lower"), (Flag.BLOWN_OUT, "blown out", "Raise")):
            if any(crop.flags & flag for _, crop in views):
                mend = f"{change} `capture settings --brightness`, or change the level's light: colours are labels."
                self.diagnosis.add("brightness", f"{person.name} is {found_text}", mend)
        return None

    def check_masks(self) -> None:
        tried = [found for found in self.diagnosis.people if found.mask_works is not None]
        if without := [found.name for found in tried if not found.mask_works]:
            mend = (
                "Their boxes will come from projection. For masks, give ImageType 5 the size of ImageType 0, and place "
                "them in the persistent level; in Cosys-AirSim, keep InitialInstanceSegmentation true."
            )
            self.diagnosis.add("masks", f"do not work for {', '.join(without)}", mend, "warn")
        elif tried:
            missed = sum(bool(len(likeness.unmasked_m)) for likeness in self.simulator.likenesses.values())
            self.diagnosis.add("masks", "work" + (f"; the boxes of {missed} allow for unmasked hair" if missed else ""))

    def check_sight_lines(self, person: Person) -> None:
        shots = self._shots(person, distances_m=SIGHT_LINE_DISTANCES_M)
        self.simulator.checks_depth = self.unreal.session.has_depth
        blocked = [shot.view for shot in shots if not self._is_clear(shot)]
        self.simulator.checks_depth = self.unreal.session.options.depth_check
        if not blocked:
            return self.diagnosis.add("sight lines", f"clear from all {len(shots)} views tried, at 30 degrees to 36 m")
        places = "; ".join(
            f"azimuth {azimuth:g} at {', '.join(f'{view.distance_m:g}' for view in views)} m"
            for azimuth, views in groupby(blocked, lambda view: view.azimuth_deg)
        )
        mend = "Choose open ground with --stage X,Y,Z, or capture with --depth-check so that hidden crops are flagged."
        return self.diagnosis.add("sight lines", f"blocked from {places}", mend)

    def time_views(self, person: Person) -> None:
        seconds = []
        for shot in self._shots(person, azimuths_deg=(0.0,), distances_m=TIMED_DISTANCES_M):
            started = time.perf_counter()
            with suppress(ViewError):
                self._take(shot)
                seconds.append(time.perf_counter() - started)
        if len(seconds) > 1:
            each_s = self.diagnosis.seconds_per_view = sum(seconds[1:]) / len(seconds[1:])
            mend = "In the editor, turn off Use Less CPU when in Background." if each_s > SLOW_VIEW_S else None
            views = GridPlan().views_asked * len(self.diagnosis.people)
            self.diagnosis.expected_s = each_s * views
            duration = timedelta(seconds=round(each_s * views))
            self.diagnosis.add(
                "duration",
                f"{each_s:.2f} s a view, so about {duration} for the default {views:,} views",
                None if self.unreal.session.options.fly else mend,
                "warn",
            )

    def _shots(self, person: Person, **grid: tuple[float, ...]) -> list[Shot]:
        plan = GridPlan.model_validate({"lens": self.unreal.session.lens(GridPlan().lens.hfov_deg), **grid})
        return list(plan.shots(person, self.simulator))

    def _take(self, shot: Shot, keep: Collection[Kept] = ()) -> TakenCrop:
        return take_crop(self.simulator, shot, keep)

    def _is_clear(self, shot: Shot) -> bool:
        try:
            return not self._take(shot).visible_fraction < CLEAR_ABOVE
        except ViewError:
            return False


def _rounded(point: Sequence[float]) -> tuple[float, ...]:
    return tuple(round(value, 2) + 0.0 for value in point)


def _typed(point: Sequence[float]) -> str:
    return ",".join(f"{value:g}" for value in point)
