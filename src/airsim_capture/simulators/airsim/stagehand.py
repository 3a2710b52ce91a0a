"""Moves actors on and off the stage, and sees to it that they get home again."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from airsim_capture.foundation.errors import InputError, SimulatorError, ViewError
from airsim_capture.simulators.airsim.ned import is_known, shifted, yaw_of
from airsim_capture.simulators.airsim.session import Session
from airsim_capture.simulators.airsim.structs import Vector3r, WirePose

WINGS_DEPTH_M = 200.0
"""People wait this far under the stage, where they are out of sight and cast no shadow."""
WINGS_SPACING_M = 3.0
REPARK_INTERVAL_S = 60.0
"""A Character keeps falling down there, and Unreal destroys whatever falls 10 km."""
LEVEL_TOLERANCE_M, HEIGHT_TOLERANCE_M, TURN_TOLERANCE_DEG = 0.1, 0.25, 5.0


@dataclass(frozen=True)
class Home:
    pose: WirePose | None
    """None for an actor that we spawned, and must destroy."""
    visits: tuple[Vector3r, ...] = ()
    """Where we may have left it. Found anywhere else, it is in a level that has been restarted since."""


class HomeJournal(Protocol):
    """Keeps homes beyond the death of this process."""

    def load(self) -> dict[str, Home]: ...

    def save(self, homes: Mapping[str, Home]) -> None: ...


@dataclass
class Member:
    actor: str
    home: WirePose | None
    blueprint: str | None = None
    """Set if the actor is to be spawned."""
    must_move: bool = True
    """False for a bystander, who may turn out to be a piece of the scenery."""
    sent_to: WirePose | None = field(default=None, init=False)


def is_at(found: WirePose, wanted: WirePose) -> bool:
    """Allows for a Character's settling onto the ground."""
    if not is_known(found):
        return False
    north, east, down = shifted(found.position, wanted.position, -1)
    turn_deg = (yaw_of(found.orientation) - yaw_of(wanted.orientation) + 180) % 360 - 180
    is_near = math.hypot(north, east) < LEVEL_TOLERANCE_M and abs(down) < HEIGHT_TOLERANCE_M
    return is_near and abs(turn_deg) < TURN_TOLERANCE_DEG


def restore_homes(session: Session, journal: HomeJournal, trusted: bool = False) -> int:
    """Undoes what the journal records, and returns how many actors that took. `trusted` is for our own run's."""
    homes = journal.load()
    errands = (partial(_send_home, session, actor, home, trusted) for actor, home in homes.items())
    restored = sum(session.persist(errand, uses_camera=False) for errand in errands)
    if homes:
        journal.save({})
    return restored


def _send_home(session: Session, actor: str, home: Home, trusted: bool) -> bool:
    found = session.client.call("simGetObjectPose", actor)
    if not is_known(found):
        return False
    if home.pose is None:
        return bool(session.client.call("simDestroyObject", actor))
    if not trusted and all(math.dist(found.position[:2], visit[:2]) > 3 * LEVEL_TOLERANCE_M for visit in home.visits):
        return False
    session.client.call("simSetObjectPose", actor, home.pose, True)
    return True


def can_move(session: Session, journal: HomeJournal, actor: str, home: WirePose) -> bool:
    """Finds out by trying, since no call tells an actor's mobility."""
    stagehand = Stagehand(session, journal, [Member(actor, home, must_move=False)], home.position)
    session.persist(lambda: stagehand.show({}), uses_camera=False)
    has_stayed = is_at(session.ask("simGetObjectPose", actor), home)
    restore_homes(session, journal, trusted=True)
    return not has_stayed


def home_pose(session: Session, actor: str) -> WirePose:
    pose: WirePose = session.ask("simGetObjectPose", actor)
    if not is_known(pose):
        raise InputError(
            f"Unreal lists {actor} but gives no pose for it, as happens to actors that load after Play starts. "
            "Put it in the persistent level; in a World Partition level, turn off its Is Spatially Loaded."
        )
    return pose


class Stagehand:
    def __init__(self, session: Session, journal: HomeJournal, members: list[Member], stage: Vector3r) -> None:
        self._session = session
        self._journal = journal
        self._members = members
        self._stage = stage
        self._homes: dict[str, Home] = {}
        self._shown: set[str] = set()
        self._epoch = session.epoch
        self._parked_at_s = time.monotonic()
        for member in members:
            member.sent_to = member.home

    def show(self, poses: Mapping[str, WirePose]) -> None:
        """Puts these actors at these poses, and everyone else in the wings."""
        self._shown = set(poses)
        goals = [poses.get(member.actor) or self._wings(seat) for seat, member in enumerate(self._members)]
        is_due = time.monotonic() - self._parked_at_s > REPARK_INTERVAL_S or self._epoch != self._session.epoch
        moves = [
            (member, goal)
            for member, goal in zip(self._members, goals, strict=True)
            if is_due or member.sent_to != goal
        ]
        if moves:
            self._record(moves)
            # Those who leave go first, so that nobody lands inside another.
            for member, goal in sorted(moves, key=lambda move: move[0].actor in poses):
                self._move(member, goal, is_on_stage=member.actor in poses)
        if is_due:
            self._epoch, self._parked_at_s = self._session.epoch, time.monotonic()

    def has_gatecrasher(self) -> bool:
        """Whether a move that had stalled has since brought someone out of the wings."""
        overdue = {arguments[0] for method, arguments in self._session.overdue if method == "simSetObjectPose"}
        waiting = [member for member in self._members if member.actor in overdue and member.actor not in self._shown]
        found = (self._session.client.call("simGetObjectPose", member.actor) for member in waiting if member.must_move)
        return any(pose.position.z_val < self._stage.z_val + WINGS_DEPTH_M / 2 for pose in found)

    def doubt(self) -> None:
        """Someone was not where we left them, so everyone is placed again."""
        self._epoch = -1

    def _wings(self, seat: int) -> WirePose:
        row, column = divmod(seat, 16)
        return WirePose(shifted(self._stage, Vector3r(row * WINGS_SPACING_M, column * WINGS_SPACING_M, WINGS_DEPTH_M)))

    def _record(self, moves: list[tuple[Member, WirePose]]) -> None:
        for member, goal in moves:
            home = self._homes.get(member.actor) or Home(member.home)
            left = (member.sent_to.position,) if member.sent_to else home.visits[-2:]
            self._homes[member.actor] = replace(home, visits=(*left, goal.position))
        self._journal.save(self._homes)

    def _move(self, member: Member, goal: WirePose, is_on_stage: bool) -> None:
        client = self._session.client
        member.sent_to = None
        if member.blueprint and not is_known(client.call("simGetObjectPose", member.actor)):
            if not is_on_stage:
                member.sent_to = goal
                return
            self._spawn(member.actor, member.blueprint, goal)
        # The result says nothing: it may be false when there was nothing to do.
        client.call("simSetObjectPose", member.actor, goal, True)
        found = client.call("simGetObjectPose", member.actor)
        has_left = not is_known(found) or found.position.z_val > goal.position.z_val - 1
        if is_at(found, goal) if is_on_stage else has_left or not member.must_move:
            member.sent_to = goal
        elif member.home and is_at(found, member.home):
            raise SimulatorError(
                f"{member.actor} does not move. Set its root's Mobility to Movable and keep it in the persistent "
                "level (with World Partition, turn off its Is Spatially Loaded), or use --in-place."
            )
        else:
            raise ViewError(f"{member.actor} does not stay where it is put. Turn off its AI and its physics.")

    def _spawn(self, actor: str, blueprint: str, pose: WirePose) -> None:
        given = self._session.client.spawn_blueprint(actor, blueprint, pose)
        if given != actor:
            self._session.client.call("simDestroyObject", given)
            raise SimulatorError(f"Unreal renamed {actor} to {given} on spawning. Restart Play, and run this again.")
