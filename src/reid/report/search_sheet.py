"""A picture of what searches of an index found."""

from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath

import numpy as np
from PIL import Image, ImageDraw

from airsim_capture import InputError, Pixels, decode_rgb
from reid.report.match_sheet import BORDER, CROP_SIZE, MARGIN, as_png, blank_sheet, framed
from reid.report.style import BLUE, INK, MUTED, RULE
from reid.results.search import Hit, Search

HITS_PER_LINE = 10
MOST_LINES = 200
COLUMN, LINE, TITLE = 104, 190, 32
_NO_PICTURE = np.full((1, 1, 3), 228, np.uint8)


def draw_search_sheet(
    titles: Sequence[str],
    queries: Sequence[Pixels],
    searches: Sequence[Search],
    pictures: Callable[[Sequence[int]], list[bytes | None]],
) -> bytes:
    """As PNG. `queries` is empty for a search by attributes, and `pictures` gives the JPEG of each row of the index."""
    lines = [max(1, -(-len(search.hits) // HITS_PER_LINE)) for search in searches]
    if sum(lines) > MOST_LINES:
        raise InputError(f"A picture holds {MOST_LINES} lines of {HITS_PER_LINE}. Lower --top, or give fewer images.")
    hits_left = MARGIN + (COLUMN + MARGIN if queries else 0)
    sheet, draw = blank_sheet(hits_left + HITS_PER_LINE * COLUMN + MARGIN, len(searches) * TITLE + sum(lines) * LINE)
    top = 0
    for number, (title, search) in enumerate(zip(titles, searches, strict=True)):
        draw.line([(0, top - 1), (sheet.width, top - 1)], RULE)
        draw.text((MARGIN, top + 9), _fitted(draw, title, sheet.width - 280), INK)
        outcome = f"{search.compared:,} of {search.gallery:,} crops {'compared' if queries else 'fit'}"
        draw.text((sheet.width - MARGIN, top + 9), outcome, MUTED, anchor="ra")
        top += TITLE
        if queries:
            captions = f"{len(queries[number])} px tall", _colors(search.attributes or {})
            _card(sheet, draw, (MARGIN, top), framed(queries[number], BLUE), ["Query", *captions])
        for place, (hit, jpeg) in enumerate(zip(search.hits, pictures([it.row for it in search.hits]), strict=True)):
            corner = hits_left + place % HITS_PER_LINE * COLUMN, top + place // HITS_PER_LINE * LINE
            picture = framed(decode_rgb(jpeg, "A picture in the index") if jpeg else _NO_PICTURE, RULE)
            _card(sheet, draw, corner, picture, _captions(hit, bool(queries)))
        top += lines[number] * LINE
    return as_png(sheet)


def _card(
    sheet: Image.Image, draw: ImageDraw.ImageDraw, corner: tuple[int, int], picture: Image.Image, captions: list[str]
) -> None:
    left, top = corner
    sheet.paste(picture, (left + (COLUMN - picture.width) // 2, top))
    for line, text in enumerate(captions):
        place = left + COLUMN // 2, top + CROP_SIZE[1] + 2 * BORDER + 3 + 15 * line
        draw.text(place, _fitted(draw, text, COLUMN - 6), MUTED if line else INK, anchor="ma")


def _captions(hit: Hit, by_image: bool) -> list[str]:
    label = hit.person or PureWindowsPath(hit.name).stem  # It splits at either kind of slash.
    return [f"{hit.rank}.  {hit.score:{'.3f' if by_image else '.0%'}}", label, _colors(hit.attributes)]


def _colors(attributes: dict[str, str | bool]) -> str:
    return ", ".join(str(attributes[field]) for field in ("upper_color", "lower_color") if field in attributes)


def _fitted(draw: ImageDraw.ImageDraw, text: str, width: int) -> str:
    """One line, cut in the middle to fit."""
    text = shown = " ".join(text.encode(errors="replace").decode().split())
    half = min(len(text) // 2, width // 8)
    while draw.textlength(shown) > width:
        shown, half = f"{text[:half]}…{text[-half:]}", half - 1
    return shown
