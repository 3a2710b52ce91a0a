"""People and views for the embedded simulator's tests."""

from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.geometry.poses import View, orbit_pose
from airsim_capture.people.attributes import Attributes
from airsim_capture.people.person import Person
from airsim_capture.scenes.scene import PlacedPerson, Scene, Spot, Stance

EVERY_LAYER = frozenset({"depth", "parts"})
STANDING = Stance("stand", 0.0)
PLAIN = {
    "gender": "male",
    "hair": "short",
    "sleeves": "long",
    "lower_length": "long",
    "lower_type": "pants",
    "hat": False,
    "backpack": False,
    "bag": False,
    "handbag": False,
    "upper_color": "other",
    "lower_color": "other",
}


def someone(name="sam", height_m=1.8, **changes):
    return Person(name=name, height_m=height_m, attributes=Attributes(**PLAIN | changes))


def standing(person, x=0.0, y=0.0, heading_deg=0.0, stance=STANDING):
    return PlacedPerson(person, Spot("plaza", (x, y, 0.0), heading_deg), stance)


def camera_on(placed, azimuth_deg=0.0, elevation_deg=10.0, distance_m=6.0):
    view = View(azimuth_deg, elevation_deg, distance_m, 0.0)
    return Camera(Lens(), orbit_pose(view, placed.middle_m, placed.spot.heading_deg))


def portrait(simulator, placed, *view):
    """The window is the same for everyone of one height."""
    camera = camera_on(placed, *view)
    return simulator.render(Scene((placed,)), camera, camera.box_around(placed.cylinder(0.7)).grown(0.05), EVERY_LAYER)
