"""The options that `capture orbit` and `capture doctor` share for reaching Unreal."""

import math
from typing import Annotated

from typer import Option

from airsim_capture.foundation.errors import InputError

Fly = Annotated[bool, Option("--fly", help="Unreal: take off and fly the orbit, instead of teleporting.")]
InPlace = Annotated[bool, Option("--in-place", help="Unreal: leave people where they stand.")]
Stage = Annotated[
    str | None,
    Option(metavar="X,Y,Z", help="Unreal: the ground to put people on, in metres from the PlayerStart, z down."),
]
Spawn = Annotated[bool, Option("--spawn", help="Unreal: spawn people who are not in the level (editor only).")]
DepthCheck = Annotated[bool, Option("--depth-check", help="Unreal: also use depth to find hidden people.")]
Warmup = Annotated[int, Option(metavar="N", help="Unreal: frames to throw away after each move.")]
Timeout = Annotated[float, Option(metavar="S", help="Unreal: seconds to wait for an answer.")]
Vehicle = Annotated[str | None, Option(metavar="NAME", help="Unreal: the vehicle. [default: the first]")]
CameraName = Annotated[str, Option(metavar="NAME", help="Unreal: the vehicle's camera.")]

MAX_STAGE_M = 100_000


def parse_stage(text: str | None) -> tuple[float, float, float] | None:
    if text is None:
        return None
    try:
        north, east, down = map(float, text.split(","))
        if math.hypot(north, east, down) <= MAX_STAGE_M:
            return north, east, down
    except ValueError:
        pass
    raise InputError(f"--stage takes X,Y,Z in metres from the PlayerStart, such as 10,-4,0.9, not {text!r}.")
