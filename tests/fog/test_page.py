"""The live page, in a real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import reid
from airsim_capture import decode_rgb
from reid.fog.matcher import Matcher
from reid.fog.tokens import write_sign_in_page
from tests.fog.world import RULE, STRANGERS, picture

PERSON, DRONE, EDGE = "<img src=x onerror=f()>", "<b>Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}</b> & co", "<i>roof</i>"
FLAGS = ["--disable-gpu", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


def test_the_page_signs_in_follows_the_hub_and_shows_names_as_text(browser, servers, world, tmp_path):
    model = world.first.matcher().model
    with reid.write_index(tmp_path / "index", model) as writer:
        writer.add([decode_rgb(picture(300, 80))], ["gallery.png"], [PERSON])
    hub = servers.hub()
    edge = servers.edge(hub.url, EDGE, matcher=Matcher(model, reid.open_index(tmp_path / "index"), RULE))
    page, faults, addresses = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: addresses.append(request.url))

    assert page.goto(hub.url).status == 401
    page.fill("#token", "wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#refused")).to_contain_text("refuses")
    expect(page.locator("#live")).to_be_hidden()
    page.fill("#token", servers.token)
    page.keyboard.press("Enter")
    expect(page.locator("#no-matches")).to_be_visible()

    for person, target in ((300, "30,0,1"), (STRANGERS[0], "0,20,1")):
        facts = {"drone": DRONE, "position_m": "0,0,15", "target_m": target, "altitude_m": 15}
        edge.post("/match", content=picture(person), params=facts).raise_for_status()
    expect(page.locator("#drone_to_edge b")).not_to_have_text("0 kbit/s")
    expect(page.locator(".match b")).to_have_text([PERSON])
    expect(page.locator("#drones td").first).to_have_text(DRONE)
    expect(page.locator("#edges td").first).to_have_text(EDGE)
    expect(page.locator("#map .name")).to_have_text([DRONE, PERSON])
    expect(page.locator("#whole p")).to_contain_text(" ms, p99 ")
    expect(page.locator("#map .nobody")).to_have_count(1)
    for image, height_px in zip((0, 1), (64, 80), strict=True):
        expect(page.locator(".match img").nth(image)).to_have_js_property("naturalHeight", height_px)
    assert page.locator("img[src=x], td *, #map b").count() == 0

    page.click("#pause")
    expect(page.locator("#connection")).to_have_text("paused")
    drone, east, north = (page.locator(f"#map .{it}").bounding_box() for it in ("drone", "somebody", "nobody"))
    assert (east["x"] - drone["x"]) / (drone["y"] - north["y"]) == pytest.approx(30 / 20, rel=0.05)
    page.click("#pause")
    assert not faults
    assert all(servers.token not in it and hub.url in it for it in addresses if not it.startswith("data:"))

    write_sign_in_page(tmp_path / "open.html", hub.url, servers.token)
    (other := browser.new_page()).goto((tmp_path / "open.html").as_uri())
    expect(other.locator(".match")).to_have_count(1)
    assert other.url == f"{hub.url}/"

    hub.stop()
    expect(page.locator("#connection")).to_contain_text("does not answer")
