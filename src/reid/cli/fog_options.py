"""The options that the drone, the edge and the hub share."""

import json
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from airsim_capture import InputError, show_note

if TYPE_CHECKING:
    from reid.fog.serving import Listener

HUB_PORT, EDGE_PORT = 8700, 8701
LOOPBACK = "127.0.0.1"
LONGEST_NAME = 100
_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}


class SentCrops(StrEnum):
    MATCHED = "matched"
    ALL = "all"
    NONE = "none"


_DEFAULT_TOKEN = "[default: `token` in the user's airsim-capture settings folder]"
OwnTokenOption = Annotated[
    Path | None, Option("--token-file", metavar="FILE", help=f"Made if it is missing.  {_DEFAULT_TOKEN}")
]
TokenOption = Annotated[Path | None, Option("--token-file", metavar="FILE", help=f"The server's.  {_DEFAULT_TOKEN}")]
HostOption = Annotated[str, Option("--host", metavar="ADDRESS", help="0.0.0.0 lets other machines in; add TLS then.")]
PortOption = Annotated[int, Option("--port", min=0, max=65535, metavar="P", help="0 takes a free one.")]
CertificateOption = Annotated[Path | None, Option("--tls-cert", metavar="FILE", help="Serve HTTPS with this, in PEM.")]
KeyOption = Annotated[Path | None, Option("--tls-key", metavar="FILE", help="The certificate's key.")]
CaOption = Annotated[Path | None, Option("--ca-file", metavar="FILE", help="Trust this certificate for HTTPS.")]
HubOption = Annotated[str, Option("--hub", metavar="URL", help="The hub's address.")]
IndexOption = Annotated[Path, Option("--index", metavar="INDEX", help="The folder that `reid index` made.")]
IndexModelOption = Annotated[
    Path | None, Option("--model", metavar="MODEL", help="As in `reid index`.  [default: the index's own]")
]
FalseAcceptsOption = Annotated[
    float, Option("--false-accepts", metavar="SHARE", help="Of strangers' crops, that may be matched to someone.")
]
ThresholdOption = Annotated[
    float | None, Option("--threshold", metavar="COSINE", help="A fixed similarity, in place of --false-accepts.")
]
SentCropsOption = Annotated[SentCrops, Option("--send-crops", help="Whose crops the edge sends to the hub.")]
FlightArgument = Annotated[
    Path | None, typer.Argument(metavar="[DATA]", help="A data set to replay: its queries, or else all its crops.")
]
SimOption = Annotated[
    str | None, Option("--sim", metavar="URL", help="Fly embedded or airsim://HOST:PORT, in place of DATA.")
]
AssetOption = Annotated[
    list[str] | None, Option("--asset", metavar="NAME|all", help="With --sim: whom to fly over.  [default: all]")
]
ManifestOption = Annotated[Path | None, Option("--manifest", metavar="FILE", help="With --sim, as in `capture orbit`.")]
RandomOption = Annotated[int | None, Option("--random", metavar="N", help="With --sim, as in `capture orbit`.")]
SeedOption = Annotated[int, Option("--seed", min=0, max=2**64, metavar="S", help="Of the --random people.")]
BoostRareOption = Annotated[float, Option("--boost-rare", min=0, max=1, help="Of the --random people.")]


def token_path(given: Path | None) -> Path:
    """One file by default, so that the tiers on one machine find each other's."""
    return given or Path(typer.get_app_dir("airsim-capture", roaming=False)) / "token"


def parse_duration_s(text: str, option: str) -> float:
    match = re.fullmatch(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*([a-z]+)\s*", text.lower())
    if not match or match[2] not in _UNITS_S or not float(match[1]):
        raise InputError(f"{option} takes a number and one of s, min, h, d or w, as 7d, not {text!r:.40}.")
    return float(match[1]) * _UNITS_S[match[2]]


def check_name(name: str) -> None:
    if not (1 <= len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"--name must be 1 to {LONGEST_NAME} printable characters.")


def check_flight(data: Path | None, sim: str | None, *simulator_options: object) -> None:
    if (data is None) == (sim is None):
        raise InputError("Give either DATA to replay, or --sim embedded or --sim airsim://HOST:PORT to fly.")
    if data and any(simulator_options):
        raise InputError("--asset, --manifest, --random, --seed and --boost-rare need --sim, in place of DATA.")


def announce(listener: "Listener", text: str, token_file: Path, as_json: bool) -> None:
    """As JSON it is one line, which a script can wait for."""
    from reid.fog.processes import end_with_starter

    if listener.is_exposed:
        show_note("Other machines can reach this, and the token and the crops travel unencrypted. Add --tls-cert.")
    fields = {"url": listener.url, "token_file": str(token_file)}
    typer.echo(json.dumps(fields) if as_json else f"{text}\nIts token is in {token_file}. Stop it with Ctrl-C.")
    end_with_starter()
