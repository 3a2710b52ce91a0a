"""What the three tiers say to each other, and the limits on it."""

from base64 import b64decode
from typing import Annotated, Any, TypeVar

import msgpack
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from airsim_capture import ATTRIBUTE_NAMES, InputError, validate

FORMAT_VERSION = 1
MSGPACK = "application/msgpack"
MOST_BODY_BYTES = 16 * 2**20
MOST_CROPS = 256
"""In one request."""
MOST_PIXELS = 36_000_000
"""In all the images of one request: an 8K frame fits."""
MOST_SIDE_PX = 16_384
MOST_HITS = 100
UNTAUGHT = 255
"""In a sighting's attributes, where a probability is 0 to 254."""


def _split(given: Any) -> Any:
    return given.strip("[]() ").split(",") if isinstance(given, str) else given


def _from_base64(given: Any) -> Any:
    try:
        return b64decode(given) if isinstance(given, str) else given
    except ValueError:
        raise ValueError("this is not base64.") from None


Name = Annotated[str, Field(min_length=1, max_length=128)]
Metres = Annotated[float, Field(ge=-1e8, le=1e8)]
Seconds = Annotated[float, Field(ge=0, le=1e11)]
Point = Annotated[tuple[Metres, Metres, Metres], BeforeValidator(_split)]
Corners = Annotated[tuple[Metres, Metres, Metres, Metres], BeforeValidator(_split)]
ReleaseId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Facts(Message):
    """What a drone knows of a picture."""

    id: Name | None = Field(None, description="With it, a picture that is sent again is stored only once.")
    drone: Name = "unnamed"
    time: Seconds | None = Field(None, description="When it was taken, in seconds since 1970. Default: on arrival.")
    position_m: Point | None = Field(None, description="The drone's x, y and z, with z up.")
    target_m: Point | None = Field(None, description="The person's.")
    distance_m: Metres | None = None
    altitude_m: Metres | None = None
    elevation_deg: Annotated[float, Field(ge=-90, le=90)] | None = None


class Picture(Facts):
    image: Annotated[bytes, BeforeValidator(_from_base64)] = Field(description="JPEG, PNG, WebP or BMP; in base64.")
    boxes: Annotated[list[Corners], Field(min_length=1, max_length=MOST_CROPS)] | None = Field(
        None, description="Left, top, right and bottom of each person, if the image is a whole frame."
    )


class MatchRequest(Message):
    crops: list[Picture] = Field(min_length=1)


class Sighting(Facts):
    """What an edge tells the hub of one crop."""

    key: bytes = Field(min_length=16, max_length=16)
    """The same whenever, and through whichever edge, the crop comes again."""
    id: str
    time: Seconds
    arrived: Seconds
    answered: Seconds
    model: str
    pixel_height: int = Field(ge=1, le=MOST_PIXELS)
    attributes: bytes = Field(min_length=len(ATTRIBUTE_NAMES), max_length=len(ATTRIBUTE_NAMES))
    score: float | None = None
    """Of the nearest crop, match or not."""
    person: str | None = None
    """None for no match."""
    uid: str | None = None
    gallery_key: Name | None = None
    picture: bytes | None = None
    embedding: bytes | None = None
    """Little-endian float16."""


class EdgeStatus(Message):
    """Rates are of the last ten seconds."""

    model: str
    gallery: int
    release: ReleaseId | None
    crops_per_s: float
    bytes_per_s: float
    """From drones."""
    queued: int
    refused: int
    """Requests that got a 429."""
    unsent: int
    """Sightings that the hub has yet to take."""
    trouble: str | None


class Report(Message):
    format_version: int
    edge: Name
    status: EdgeStatus | None = None
    sightings: list[Sighting] = []
    gallery: dict[Name, bytes] = {}
    """The pictures that the last receipt asked for."""


class Receipt(Message):
    wanted: list[str]
    """Gallery keys whose pictures the hub lacks."""
    release: ReleaseId | None
    published: Seconds | None


class RefusedError(InputError):
    """A request that is answered with this HTTP status."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


Parsed = TypeVar("Parsed", bound=Message)


def image_kind(content: bytes) -> str:
    """Of a picture that an edge has accepted."""
    return {b"\x89P": "png", b"RI": "webp", b"BM": "bmp"}.get(content[:2], "jpeg")


def pack(fields: object) -> bytes:
    return bytes(msgpack.packb(fields))


def unpack(body: bytes) -> Any:
    try:
        return msgpack.unpackb(body)
    except (ValueError, msgpack.UnpackException):
        raise RefusedError(400, "The body is not valid MessagePack.") from None


def parse(kind: type[Parsed], fields: object) -> Parsed:
    def where(location: tuple[str | int, ...]) -> str:
        return f"Crop {location[1]}" if len(location) > 1 and location[0] == "crops" else "The request"

    return validate(kind, fields, where)
