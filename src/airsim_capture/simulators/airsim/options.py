"""How to capture from Unreal."""

from dataclasses import dataclass

from airsim_capture.foundation.errors import InputError

DEFAULT_CAMERA = "front_center"
DEFAULT_WARMUP_FRAMES = 2
DEFAULT_TIMEOUT_S = 30.0


@dataclass(frozen=True)
class UnrealOptions:
    fly: bool = False
    """Take off and fly from view to view, instead of teleporting."""
    in_place: bool = False
    """Move nobody, so that each person keeps their own background."""
    stage_ned_m: tuple[float, float, float] | None = None
    """The ground where people are put, in metres from the PlayerStart with z down. By default, one person's home."""
    spawn: bool = False
    """Spawn the blueprint of anyone who is not in the level. This crashes packaged builds."""
    depth_check: bool = False
    """Fetch depth with every view, to find what hides a person but is missing from the mask."""
    warmup_frames: int = DEFAULT_WARMUP_FRAMES
    """Captures to throw away after each move, while exposure and anti-aliasing settle."""
    timeout_s: float = DEFAULT_TIMEOUT_S
    """How long a call may go unanswered, and how long to wait for a simulator that went away."""
    vehicle: str | None = None
    camera: str = DEFAULT_CAMERA

    def __post_init__(self) -> None:
        if self.in_place and (self.stage_ned_m or self.spawn):
            raise InputError("--in-place moves nobody, so it cannot go with --stage or --spawn. Drop one.")
        if not 0 <= self.warmup_frames <= 1000:
            raise InputError(f"--warmup takes 0 to 1000 frames, not {self.warmup_frames}.")
        if not 0 < self.timeout_s <= 86_400:
            raise InputError(f"--timeout takes more than 0 and up to 86400 seconds, not {self.timeout_s}.")
