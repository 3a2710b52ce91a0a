"""`capture settings`."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from airsim_capture.foundation.atomic import refuse_existing, write_atomically
from airsim_capture.foundation.commands import OverwriteFlag
from airsim_capture.foundation.errors import InputError


class DialectName(StrEnum):
    AIRSIM = "airsim"
    COLOSSEUM = "colosseum"
    COSYS = "cosys"


class ModeName(StrEnum):
    COMPUTER_VISION = "computer-vision"
    MULTIROTOR = "multirotor"


def settings(
    dialect: Annotated[DialectName, Option(case_sensitive=False, help="The plugin's flavour.")] = DialectName.AIRSIM,
    mode: Annotated[
        ModeName, Option(case_sensitive=False, help="Only --fly needs a drone.")
    ] = ModeName.COMPUTER_VISION,
    resolution: Annotated[str, Option(metavar="WxH", help="Of colour, mask and depth.")] = "1920x1080",
    hfov: Annotated[float, Option(metavar="DEG", help="Horizontal field of view.")] = 90.0,
    brightness: Annotated[float, Option(help="The scene brightness to expose for; higher is darker.")] = 1.0,
    auto_exposure: Annotated[bool, Option("--auto-exposure", help="Leave exposure to the level.")] = False,
    host: Annotated[
        str, Option(metavar="IP", help="Where Unreal listens. Anyone who can reach it can control it.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, metavar="P")] = 41451,
    out: Annotated[Path | None, Option(metavar="FILE|DIR", help="[default: print it]")] = None,
    every: Annotated[bool, Option("--all", help="Write one for each flavour and mode, under --out.")] = False,
    overwrite: OverwriteFlag = False,
) -> None:
    """Write a settings.json that suits capture from Unreal.

    \b
    Example:
      capture settings --dialect cosys --out ~/Documents/AirSim/settings.json
    """
    from dataclasses import replace
    from ipaddress import ip_address

    from airsim_capture.planning.options import parse_lens
    from airsim_capture.simulators.airsim.dialects import DIALECTS
    from airsim_capture.simulators.airsim.settings import MODES, SettingsRecipe

    lens = parse_lens(resolution, hfov, None)
    if lens.height > lens.width:
        raise InputError(f"AirSim is unclear about upright images. Use --resolution {lens.height}x{lens.width}.")
    if not math.isfinite(brightness):
        raise InputError("--brightness takes a number, such as 1.")
    try:
        ip_address(host)
    except ValueError:
        raise InputError(f"--host takes an IP address, such as 127.0.0.1, not {host!r}.") from None
    recipe = SettingsRecipe(DIALECTS[dialect], mode.value, lens, host, port, None if auto_exposure else brightness)
    if out is None:
        if every:
            raise InputError("--all writes several files. Name their folder with --out DIR.")
        return echo(recipe.text(), nl=False)
    out = out.expanduser()  # Windows' shells leave the ~ as it is.
    if every:
        recipes = [replace(recipe, dialect=each, mode=how) for each in DIALECTS.values() for how in MODES]
        files = {out / each.file_name: each for each in recipes}
    else:
        files = {out / "settings.json" if out.is_dir() or not out.suffix else out: recipe}
    for path in files:
        refuse_existing(path, overwrite)
    for path, each in files.items():
        write_atomically(path, each.text())
        echo(f"Wrote {path}.")
    return None
