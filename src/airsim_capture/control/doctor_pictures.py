"""A person from the front and the side, with what the capture believes about them drawn in."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.geometry.boxes import Box
from airsim_capture.storage.records import TakenCrop

PANEL_PX = (420, 560)
CAPTION_PX = 54
BOX_RGB, AXIS_RGB = (40, 230, 90), (255, 210, 0)


def draw_views(crops: list[tuple[str, TakenCrop]]) -> Pixels:
    """One panel for each caption and crop. The crops must have kept their frames."""
    return np.concatenate([_panel(caption, crop) for caption, crop in crops], axis=1)


def _panel(caption: str, crop: TakenCrop) -> Pixels:
    assert crop.frame is not None
    width, height = PANEL_PX
    subject = crop.shot.subject
    feet = np.array(subject.spot.position_m)
    ends = crop.camera.project(np.array([feet, feet + np.array([0, 0, subject.person.height_m])]))
    # Room is left above and below, where a person with the wrong pivot would be.
    (across, down), half = ends.mean(axis=0), abs(ends[0, 1] - ends[1, 1]) * 0.85
    region = Box.covering(across - half * width / height, down - half, across + half * width / height, down + half)
    panel = Image.new("RGB", (width, height + CAPTION_PX), (24, 24, 24))
    panel.paste(Image.fromarray(crop.frame).crop(region).resize(PANEL_PX, Image.Resampling.BICUBIC))
    scale = np.array(PANEL_PX) / (region.width, region.height)
    draw = ImageDraw.Draw(panel)
    draw.rectangle(((np.reshape(crop.box, (2, 2)) - region[:2]) * scale).ravel().tolist(), outline=BOX_RGB, width=2)
    for x, y in ((ends - region[:2]) * scale).tolist():
        draw.line([x - 70, y, x + 70, y], AXIS_RGB, 2)
    legend = f"Green: the box, by {crop.box_source.name.lower()}. Yellow: feet and crown."
    draw.text((8, height + 6), caption, font=ImageFont.load_default(17))
    draw.text((8, height + 30), legend, (190, 190, 190), ImageFont.load_default(14))
    return np.asarray(panel)
