"""A picture of queries and their ranked answers."""

import io
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont, ImageOps

from airsim_capture import Pixels
from reid.report.style import GREEN, INK, MUTED, RULE
from reid.results.matches import RankedQuery

RED = "#d1362f"
CROP_SIZE = (64, 128)
BORDER, COLUMN, ROW, MARGIN, HEADER, LABELS = 3, 76, 160, 16, 40, 124
LONGEST_NAME = 15


def draw_match_sheet(queries: Sequence[RankedQuery]) -> bytes:
    """As PNG, with a row for each query."""
    answers_left = MARGIN + LABELS + COLUMN + MARGIN
    columns = max(7, *(len(query.answers) for query in queries))
    sheet, draw = blank_sheet(answers_left + columns * COLUMN + MARGIN, HEADER + len(queries) * ROW)
    draw.text((MARGIN + LABELS, 14), "Query", INK)
    draw.text((answers_left, 14), "Answers by rank: green is the same person, red is someone else", INK)
    for row, query in enumerate(queries):
        top = HEADER + row * ROW
        draw.line([(MARGIN, top - 4), (sheet.width - MARGIN, top - 4)], RULE)
        facts = f"{query.pixel_height} px tall\nAP {query.average_precision:.0%}"
        draw.text((MARGIN, top + 40), query.person[-LONGEST_NAME:], INK)
        draw.multiline_text((MARGIN, top + 60), facts, MUTED)
        sheet.paste(framed(query.image, INK), (MARGIN + LABELS, top))
        for column, answer in enumerate(query.answers):
            left, colour = answers_left + column * COLUMN, GREEN if answer.is_match else RED
            sheet.paste(framed(answer.image, colour), (left, top))
            caption = f"{answer.rank:,} {'✓' if answer.is_match else '✗'}"
            draw.text((left + BORDER + CROP_SIZE[0] // 2, top + CROP_SIZE[1] + 9), caption, colour, anchor="ma")
    return as_png(sheet)


def blank_sheet(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    sheet = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(sheet)
    draw.font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), 12)
    return sheet, draw


def as_png(sheet: Image.Image) -> bytes:
    buffer = io.BytesIO()
    sheet.save(buffer, "png", compress_level=1)
    return buffer.getvalue()


def framed(pixels: Pixels, colour: str) -> Image.Image:
    # Small crops keep their square pixels, so that the picture shows what the model had to go on.
    resampling = Image.Resampling.NEAREST if len(pixels) < CROP_SIZE[1] else Image.Resampling.LANCZOS
    return ImageOps.expand(ImageOps.pad(Image.fromarray(pixels), CROP_SIZE, resampling, color=RULE), BORDER, colour)
