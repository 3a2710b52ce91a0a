"""A camera in Unreal that returns only frames from where it was sent."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from airsim_capture.foundation.errors import InputError, SimulatorError, ViewError
from airsim_capture.geometry.axes import Point
from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.geometry.poses import Pose
from airsim_capture.simulators.airsim.connection import Connection
from airsim_capture.simulators.airsim.frames import ColourFrame, check_payload
from airsim_capture.simulators.airsim.link import Link
from airsim_capture.simulators.airsim.ned import is_known, pose_from_wire
from airsim_capture.simulators.airsim.options import UnrealOptions
from airsim_capture.simulators.airsim.rigs import FlyingDrone, FreeCamera, TeleportedDrone
from airsim_capture.simulators.airsim.sky import Sky
from airsim_capture.simulators.airsim.structs import ImageResponse, ImageType, WirePose

MOST_MOVES = 3
MOST_BAD_FRAMES_IN_A_ROW = 8
FOV_TOLERANCE_DEG = 0.3


@dataclass(frozen=True, slots=True, eq=False)
class Exposure:
    """The images of one frame, with the camera as it was measured while they were drawn."""

    camera: Camera
    images: dict[ImageType, ImageResponse]

    def camera_of(self, kind: ImageType) -> Camera:
        """Each image type has a size of its own."""
        image = self.images[kind]
        return Camera(replace(self.camera.lens, width=image.width, height=image.height), self.camera.pose)


class Session(Link):
    def __init__(self, connection: Connection, options: UnrealOptions) -> None:
        super().__init__(connection, options)
        self.sizes: dict[ImageType, tuple[int, int]] = {}
        self.sky = Sky(self)
        self._rig: FreeCamera | None = None
        self._rig_epoch = -1
        self._fov_deg: float | None = None
        self._last_seen: tuple[Pose, ColourFrame] | None = None
        self.is_multirotor = self.persist(self.client.is_multirotor)
        if options.fly and not self.is_multirotor:
            raise InputError("--fly needs SimMode Multirotor. Use `capture settings --mode multirotor`, or drop --fly.")
        self.first_fov_deg = self.persist(self.true_fov_deg)
        for kind in (ImageType.SCENE, ImageType.SEGMENTATION, ImageType.DEPTH_PLANAR):
            self._measure_size(kind)
        self._check_scene_size()

    @property
    def has_depth(self) -> bool:
        return ImageType.DEPTH_PLANAR in self.sizes

    def lens(self, hfov_deg: float) -> Lens:
        return Lens(*self.sizes[ImageType.SCENE], hfov_deg)

    def shoot(self, camera: Camera, extras: list[ImageType], avoid_m: Point | None = None, settle: int = 0) -> Exposure:
        """Moves there and takes a checked frame of colour and `extras`, after `settle` more warm-up than usual."""
        rig = self._ready_rig()
        elsewhere = self._last_seen[1] if self._last_seen and _apart(self._last_seen[0], camera.pose) else None
        for _ in range(MOST_MOVES):
            self._set_fov(camera.lens.hfov_deg)
            rig.move(camera.pose, avoid_m)
            try:
                for _ in range(self.options.warmup_frames + settle):
                    self._next_good_frame(camera, [], elsewhere)
                exposure = self._next_good_frame(camera, extras, elsewhere)
                self._recheck_fov()
                return exposure
            except ViewError as error:
                failure = error
        raise failure

    def take_off(self) -> None:
        """From now on the drone flies. Until now it was teleported, which is quicker for looking around."""
        self.persist(self._release_rig)
        self._rig = FlyingDrone(self.client)

    def true_fov_deg(self) -> float | None:
        """From the projection matrix, since CameraInfo.fov is the viewport's. None where old builds send junk."""
        matrix = np.array(self.client.call("simGetCameraInfo", self.client.camera).proj_mat.matrix)
        if matrix.shape != (4, 4) or matrix[3, 0] != -1 or not 0.005 < matrix[0, 1] < 1000:
            return None
        return math.degrees(2 * math.atan(1 / matrix[0, 1]))

    def release(self) -> None:
        """Puts the vehicle, its camera and the sky back as they were found."""
        self._release_rig()
        self.sky.release()
        if self._fov_deg is not None and self.first_fov_deg is not None:
            self.client.call("simSetCameraFov", self.client.camera, self.first_fov_deg)
        self._fov_deg = None

    def _release_rig(self) -> None:
        if self._rig:
            self._rig.release()
        self._rig, self._rig_epoch = None, -1

    def _ready_rig(self) -> FreeCamera:
        self._rig = self._rig or (TeleportedDrone if self.is_multirotor else FreeCamera)(self.client)
        if self._rig_epoch != self.epoch:
            self._rig.prepare()
            # Captures inherit a cine camera's far focus, which blurs near views. The call that turns that off would
            # also take Lumen from Cosys-AirSim's captures.
            self.client.call("simRunConsoleCommand", "r.DepthOfFieldQuality 0")
            self._rig_epoch, self._fov_deg = self.epoch, None
        return self._rig

    def _set_fov(self, fov_deg: float) -> None:
        if fov_deg == self._fov_deg:
            return
        self.client.call("simSetCameraFov", self.client.camera, fov_deg)
        found_deg = self.true_fov_deg()
        if found_deg is not None and abs(found_deg - fov_deg) > FOV_TOLERANCE_DEG:
            raise SimulatorError(
                f"The camera stays {found_deg:.1f} degrees wide when it is set to {fov_deg:g}, so every label would be "
                "wrong. Use a settings.json from `capture settings`."
            )
        self._fov_deg = fov_deg

    def _recheck_fov(self) -> None:
        if any(method == "simSetCameraFov" for method, _ in self.overdue):
            found_deg = self.true_fov_deg()
            if found_deg and self._fov_deg and abs(found_deg - self._fov_deg) > FOV_TOLERANCE_DEG:
                self._fov_deg = None
                raise ViewError("The field of view changed during the view.")

    def _next_good_frame(self, camera: Camera, extras: list[ImageType], elsewhere: ColourFrame | None) -> Exposure:
        """Captures converge by the frame and not with time, so asking again does more than sleeping would."""
        for _ in range(MOST_BAD_FRAMES_IN_A_ROW - 1):
            with suppress(ViewError):
                return self._expose(camera, extras, elsewhere)
        return self._expose(camera, extras, elsewhere)

    def _expose(self, camera: Camera, extras: list[ImageType], elsewhere: ColourFrame | None) -> Exposure:
        kinds = [ImageType.SCENE, *extras]
        images = dict(zip(kinds, self.client.images(*kinds), strict=False))
        for kind, image in images.items():
            check_payload(image)
            if (image.width, image.height) != self.sizes[kind]:
                raise ViewError(f"An image came at {image.width}x{image.height}, unlike the first. Did Unreal restart?")
            pose = self._measured_pose(image, camera.pose)
        frame = ColourFrame.of(images[ImageType.SCENE], self.client.dialect)
        if frame.is_flat():
            raise ViewError("The picture is one flat colour. Is the camera inside something, or the level unlit?")
        if elsewhere and frame.equals(elsewhere):
            raise ViewError("The picture is still the previous view's. Raise --warmup.")
        self._last_seen = camera.pose, frame
        return Exposure(Camera(camera.lens, pose), images)

    def _measured_pose(self, image: ImageResponse, wanted: Pose) -> Pose:
        rig = self._ready_rig()
        if not is_known(reported := WirePose(image.camera_position, image.camera_orientation)):
            raise ViewError("The image came without a camera pose.")
        pose = pose_from_wire(reported, rig.origin)
        miss_m, miss_deg = _separation(pose, wanted)
        if miss_m > rig.tolerance_m or miss_deg > rig.tolerance_deg:
            raise ViewError(
                f"The camera is {miss_m:.2f} m and {miss_deg:.1f} degrees from where it was sent. Check that nothing "
                "else moves it, and that settings.json gives it no Gimbal."
            )
        return pose

    def _measure_size(self, kind: ImageType) -> None:
        """Also wakes that capture, whose first frame may be blank."""
        if kind is ImageType.DEPTH_PLANAR and not self.client.connection.reads_floats_quickly:
            return
        for _ in range(MOST_BAD_FRAMES_IN_A_ROW):
            image = self.persist(lambda: self.client.images(kind)[0])
            with suppress(ViewError):
                check_payload(image)
                self.sizes[kind] = image.width, image.height
                return

    def _check_scene_size(self) -> None:
        if ImageType.SCENE not in self.sizes:
            raise SimulatorError(
                "The simulator sends only empty images. Check that Unreal is playing and not minimised."
            )
        width, height = self.sizes[ImageType.SCENE]
        if height > width:
            raise SimulatorError(
                f"The camera is {width}x{height}, and AirSim is unclear about the field of view of upright images. "
                "Swap Width and Height in settings.json."
            )


def _separation(one: Pose, other: Pose) -> tuple[float, float]:
    """In metres and in degrees."""
    chord = float(np.linalg.norm(one.rotation - other.rotation)) / math.sqrt(8)
    return math.dist(one.position_m, other.position_m), math.degrees(2 * math.asin(min(chord, 1.0)))


def _apart(one: Pose, other: Pose) -> bool:
    """Far enough that two pictures cannot be the same."""
    metres, degrees = _separation(one, other)
    return metres > 0.5 or degrees > 5
