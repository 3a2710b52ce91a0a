"""Random views over AirSim's protocol: where people stand, the time of day and the weather."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airsim_capture import BoxSource, GridPlan
from airsim_capture.planning.preset import Preset
from airsim_capture.planning.random_views import RandomViewsPlan
from airsim_capture.scenes.scene import Light
from airsim_capture.simulators.airsim.dialects import DIALECTS
from airsim_capture.simulators.airsim.settings import Geopoint
from airsim_capture.simulators.airsim.sky import moment_for, sun_at
from tests.airsim.stand_in import CAST, LENS, capture, crops_in, embedded

WEATHER = {"dusk": {"sun_elevation_deg": (5, 60), "haze": (0.1, 0.6)}}
PRESET = Preset(name="test", cameras=2, distance_m=(5, 8), elevation_deg=(15, 30), weather=WEATHER)


def test_the_sun_stands_where_almanacs_put_it():
    # At noon in Greenwich on 21 June 2024 it is due south, 90 - 51.48 + 23.44 degrees up; six hours on, in the west.
    greenwich = Geopoint(Latitude=51.48, Longitude=0)
    assert sun_at(1_718_971_200, greenwich) == pytest.approx((180, 62), abs=1)
    assert sun_at(1_718_992_800, greenwich) == pytest.approx((285, 18), abs=1.5)


@given(st.floats(-45, 45), st.floats(-180, 180), st.floats(0, 60), st.sampled_from([90, 270]))
def test_the_time_sent_puts_the_sun_at_the_elevation_anywhere(latitude, longitude, elevation_deg, heading_deg):
    place = Geopoint(Latitude=latitude, Longitude=longitude)
    found_heading_deg, found_elevation_deg = sun_at(moment_for(Light(heading_deg, elevation_deg), place), place)
    assert found_elevation_deg == pytest.approx(elevation_deg, abs=0.5)
    assert (found_heading_deg < 180) == (heading_deg < 180)


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_each_view_has_its_own_spot_and_sky_and_all_is_put_back(serve, tmp_path, dialect):
    seen = {}
    server = serve(
        dialect,
        retouch=lambda drawn, scene: seen.update({scene.light: scene.people}),
        edit=lambda settings: settings.update(OriginGeopoint={"Latitude": -30, "Longitude": 150}),
    )
    plan = RandomViewsPlan(lens=LENS, count=3, preset=PRESET)
    assert capture(server, tmp_path / "out", plan=plan).captured == 3
    seen.pop(Light())
    planned = [shot.scene.light for shot in plan.shots(CAST[0], embedded())]
    for (light, people), wanted, crop in zip(seen.items(), planned, crops_in(tmp_path / "out"), strict=True):
        assert light.sun_elevation_deg == pytest.approx(wanted.sun_elevation_deg, abs=0.5)
        assert light.haze == pytest.approx(wanted.haze, abs=1e-4)
        assert math.dist(people[0].middle_m, crop.target_m) < 0.01
    assert len({people[0].spot.heading_deg for people in seen.values()}) == 3
    assert (server.service.level.light, server.poses()) == (Light(), server.homes)


def test_a_preset_without_weather_and_a_grid_leave_the_sky_alone(serve, tmp_path):
    server, preset = serve(), Preset.model_validate({"extends": "street", "weather": None})
    capture(server, tmp_path / "views", plan=RandomViewsPlan(lens=LENS, count=2, preset=preset))
    capture(server, tmp_path / "grid", plan=GridPlan(lens=LENS, azimuths_deg=(0,), distances_m=(5,)))
    assert server.count("simSetTimeOfDay") == server.count("simEnableWeather") == 0
    assert {crop.box_source for crop in crops_in(tmp_path / "views")} == {BoxSource.JITTERED}
