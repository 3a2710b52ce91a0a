"""The doctor's checks of the server and its settings.json."""

from airsim_capture.control.doctor_report import Diagnosis
from airsim_capture.simulators.airsim.session import Session
from airsim_capture.simulators.airsim.settings import VIEWPORT
from airsim_capture.simulators.airsim.structs import ImageType

SMALLEST_USEFUL_WIDTH_PX = 320
_REGENERATE = "`capture settings` writes a settings.json that does; then press Play again."


def check_server(session: Session) -> Diagnosis:
    client = session.client
    diagnosis = Diagnosis(
        str(client.connection.address),
        client.dialect.name,
        "Multirotor" if session.is_multirotor else "ComputerVision",
        client.vehicle,
        {kind.name.lower(): size for kind, size in session.sizes.items()},
        session.first_fov_deg and round(session.first_fov_deg, 2),
    )
    diagnosis.add("flavour", f"{client.dialect.title} at {diagnosis.address}")
    _check_sizes(session, diagnosis)
    _check_field_of_view(session, diagnosis)
    _check_settings(session, diagnosis)
    return diagnosis


def _check_sizes(session: Session, diagnosis: Diagnosis) -> None:
    scene = session.sizes[ImageType.SCENE]
    is_tiny = scene[0] < SMALLEST_USEFUL_WIDTH_PX
    diagnosis.add(
        "colour", _size(scene), f"Set Width and Height for ImageType 0. {_REGENERATE}" if is_tiny else None, "warn"
    )
    for name, kind in (("segmentation", ImageType.SEGMENTATION), ("depth", ImageType.DEPTH_PLANAR)):
        size = session.sizes.get(kind)
        mend = None if size == scene else f"Give ImageType {kind.value} the size of ImageType 0. {_REGENERATE}"
        diagnosis.add(name, _size(size), mend, "fail" if kind is ImageType.SEGMENTATION else "warn")


def _check_field_of_view(session: Session, diagnosis: Diagnosis) -> None:
    if diagnosis.fov_deg is None:
        mend = "Update the plugin, or check the box in the pictures with care."
        diagnosis.add("field of view", "this build's projection matrix is junk, so it cannot be checked", mend, "warn")
    else:
        diagnosis.add("field of view", f"{diagnosis.fov_deg:g} degrees across; a capture sets its own with --hfov")


def _check_settings(session: Session, diagnosis: Diagnosis) -> None:
    client = session.client
    settings = session.persist(client.settings)
    is_other = settings.sim_mode not in ("", diagnosis.mode)
    found = f"{settings.sim_mode if is_other else diagnosis.mode}, vehicle {client.vehicle}, camera {client.camera}"
    diagnosis.add("mode", found, "Set SimMode to ComputerVision." if is_other else None)
    captures = [settings.capture(client.vehicle, client.camera, kind) for kind in (VIEWPORT, ImageType.SCENE)]
    if all(capture.fixes_exposure for capture in captures):
        diagnosis.add("exposure", "fixed")
    else:
        mend = f"Unless a Post Process Volume fixes it, fix it under ImageType 0 and -1. {_REGENERATE}"
        diagnosis.add("exposure", "not fixed in settings.json, so colours may shift from view to view", mend, "warn")
    if any(capture.motion_blur_amount != 0 for capture in captures):
        diagnosis.add(
            "motion blur", "may be on", f"Set MotionBlurAmount to 0 under ImageType 0 and -1. {_REGENERATE}", "warn"
        )
    if settings.view_mode != "NoDisplay":
        diagnosis.add("viewport", "drawn between captures, which slows them", "Set ViewMode to NoDisplay.", "warn")


def _size(size: tuple[int, int] | None) -> str:
    return "{}x{}".format(*size) if size else "only empty images"
