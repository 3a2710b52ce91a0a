"""Reads `POST /match` in each of its forms, and refuses what is too large before any pixel is decoded."""

import json
import time
import warnings
from dataclasses import dataclass
from hashlib import blake2b
from io import BytesIO
from secrets import token_hex
from typing import Any

from PIL import Image
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request

from airsim_capture import MODEL_MARGIN, Box, Pixels, decode_rgb
from reid.fog.messages import (
    MOST_CROPS,
    MOST_HITS,
    MOST_PIXELS,
    MOST_SIDE_PX,
    MSGPACK,
    MatchRequest,
    Picture,
    RefusedError,
    pack,
    parse,
    unpack,
)

FORMATS = ("JPEG", "PNG", "WEBP", "BMP")
DEFAULT_HITS = 10


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    """One request. It is answered whole, by one model and one index."""

    pictures: list[Picture]
    top: int
    crops: int
    pixels: int
    arrived: float


@dataclass(frozen=True, slots=True, eq=False)
class Crop:
    picture: Picture
    id: str
    key: bytes
    pixels: Pixels


async def read_job(request: Request) -> Job:
    shared = _fields(request.query_params)
    if key := request.headers.get("Idempotency-Key"):
        shared.setdefault("id", key)
    given = await _read_body(request, shared)
    top = str(shared.pop("top", DEFAULT_HITS))
    if not (top.isdecimal() and len(top) < 9 and 1 <= int(top) <= MOST_HITS):
        raise RefusedError(400, f"top must be from 1 to {MOST_HITS}.")
    _check_count(len(given))
    pictures = parse(MatchRequest, {"crops": [shared | it if isinstance(it, dict) else it for it in given]}).crops
    _check_count(crops := sum(len(it.boxes) if it.boxes else 1 for it in pictures))
    pixels = sum(_pixels_to_decode(picture, number) for number, picture in enumerate(pictures))
    if pixels > MOST_PIXELS:
        raise _too_many_pixels()
    return Job(pictures, int(top), crops, pixels, time.time())


async def _read_body(request: Request, shared: dict[str, Any]) -> list[Any]:
    """Adds to `shared` what the body says of all its pictures."""
    kind = request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if kind == "multipart/form-data":
        async with request.form() as form:
            shared |= _fields(form)
            files = [{"image": await it.read()} for _, it in form.multi_items() if not isinstance(it, str)]
        if not files:
            raise RefusedError(400, "The form holds no file. With curl, write: -F image=@person.png")
        return files
    body = await request.body()
    if kind not in (MSGPACK, "application/json"):
        return [{"image": body}]
    try:
        fields = unpack(body) if kind == MSGPACK else json.loads(body)
    except (ValueError, RecursionError):
        raise RefusedError(400, f"The body is not valid {kind}.") from None
    if not isinstance(fields, dict) or not isinstance(crops := fields.pop("crops", [{}]), list):
        raise RefusedError(400, 'Send {"image": BASE64} or {"crops": [{"image": BASE64}, ...]}.')
    shared |= fields
    return crops


def _fields(given: ImmutableMultiDict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {name: it for name, it in given.items() if isinstance(it, str) and name != "box"}
    return fields | {"boxes": boxes} if (boxes := given.getlist("box")) else fields


def _check_count(crops: int) -> None:
    if crops > MOST_CROPS:
        raise RefusedError(413, f"A request may hold {MOST_CROPS} crops, and this has {crops:,}. Split it.")


def _pixels_to_decode(picture: Picture, number: int) -> int:
    """From the header alone. Boxes count too, since each is copied out."""
    try:
        width, height = Image.open(BytesIO(picture.image), formats=FORMATS).size
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_many_pixels() from None
    except (OSError, ValueError):
        raise RefusedError(
            415, f"Crop {number} is no JPEG, PNG, WebP or BMP image. With curl, write: --data-binary @person.png"
        ) from None
    if max(width, height) > MOST_SIDE_PX:
        raise _too_many_pixels()
    whole = width * height
    return max(whole, sum(min(Box.covering(*box).area, whole) for box in picture.boxes or ()))


def refuse_bombs_quietly() -> None:
    """Pillow warns of a huge image, which is refused here in any case."""
    warnings.simplefilter("error", Image.DecompressionBombWarning)


def _too_many_pixels() -> RefusedError:
    limits = f"{MOST_PIXELS // 10**6} megapixels in all, and {MOST_SIDE_PX:,} px a side"
    return RefusedError(413, f"The images of a request may have {limits}. Send smaller ones.")


def decode(job: Job) -> list[Crop]:
    crops = []
    for number, picture in enumerate(job.pictures):
        image, name = decode_rgb(picture.image, f"Crop {number}"), picture.id or token_hex(8)
        # The content is part of the key, so an id that is used again for another picture loses nothing.
        identity = blake2b(pack([picture.drone, name, picture.time, picture.image]), digest_size=16).digest()
        if not picture.boxes:
            crops.append(Crop(picture, name, identity, image))
        for place, corners in enumerate(picture.boxes or ()):
            key = blake2b(identity + pack(corners), digest_size=16).digest()
            crops.append(Crop(picture, f"{name}/{place}", key, _cut(image, Box.covering(*corners), number)))
    return crops


def _cut(frame: Pixels, box: Box, number: int) -> Pixels:
    whole = Box(0, 0, frame.shape[1], frame.shape[0])
    if not box.clipped(whole).area:
        raise RefusedError(
            400,
            f"Crop {number}: the box {tuple(box)} is empty, or outside the frame of {whole.width} x {whole.height}. "
            "Give left, top, right and bottom, in pixels.",
        )
    return frame[box.clipped(whole).grown(MODEL_MARGIN).slices(whole)].copy()
