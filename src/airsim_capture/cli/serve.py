"""`capture serve`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from airsim_capture.cli.settings import DialectName, ModeName
from airsim_capture.foundation.commands import show_note
from airsim_capture.foundation.errors import InputError


def serve(
    port: Annotated[int, Option(min=0, max=65535, metavar="P", help="0 takes any free port.")] = 41451,
    dialect: Annotated[DialectName, Option(case_sensitive=False, help="Whom to imitate.")] = DialectName.AIRSIM,
    mode: Annotated[ModeName | None, Option(case_sensitive=False, help="[default: multirotor]")] = None,
    resolution: Annotated[str | None, Option(metavar="WxH", help="[default: 1920x1080]")] = None,
    settings: Annotated[
        Path | None, Option(metavar="FILE", help="A settings.json to take the mode, vehicle and image sizes from.")
    ] = None,
    manifest: Annotated[
        Path | None, Option(metavar="FILE", help="The level's people. [default: a cast of ten]")
    ] = None,
    host: Annotated[str, Option(metavar="IP", help="Where to listen. There is no password.")] = "127.0.0.1",
) -> None:
    """Serve the embedded simulator over AirSim's protocol, until Ctrl-C.

    Scripts written for the airsim or cosysairsim packages run against it without Unreal.

    \b
    Example:
      capture serve --dialect cosys
      capture doctor --sim airsim://127.0.0.1:41451
    """
    from airsim_capture.foundation.text import read_user_text
    from airsim_capture.people.manifests import bundled_cast, load_manifest
    from airsim_capture.planning.options import parse_lens
    from airsim_capture.serving.server import AirSimServer
    from airsim_capture.serving.service import Service, served_settings
    from airsim_capture.simulators.airsim.dialects import DIALECTS
    from airsim_capture.simulators.embedded.simulator import EmbeddedSimulator

    if settings and (mode or resolution):
        raise InputError("--settings gives the mode and the resolution. Leave out --mode and --resolution.")
    lens, spoken = parse_lens(resolution, None, None), DIALECTS[dialect]
    text = read_user_text(settings) if settings else served_settings(spoken, (mode or ModeName.MULTIROTOR).value, lens)
    people = load_manifest(manifest) if manifest else bundled_cast()
    service = Service(EmbeddedSimulator(), people, spoken, text, settings, on_missing=_name_missing_call)
    with AirSimServer(service.dispatcher, host, port) as server, suppress(KeyboardInterrupt):
        service.warm_up()
        echo(f"Serving {spoken.title} at {server.address}, with {len(people)} people. Ctrl-C stops it.")
        server.serve_forever()


def _name_missing_call(method: str) -> None:
    show_note(f"A client called {method!r:.100}, which this server lacks in this mode and dialect.")
