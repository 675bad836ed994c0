"""What the page's tests and its benchmark share: a server of their own, and a user's hands and ears."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import unmingle

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
PATIENCE_S = 90

# Notes each piece of sound that is scheduled, and measures what reaches the loudspeakers.
EARS = """
window.scheduled = [];
window.loudness = () => NaN;
const { connect } = AudioNode.prototype, { start } = AudioBufferSourceNode.prototype, meters = new Map();
AudioNode.prototype.connect = function (target) {
  if (target === this.context.destination) {
    if (!meters.has(target)) meters.set(target, new AnalyserNode(this.context));
    const meter = meters.get(target), samples = new Float32Array(meter.fftSize);
    window.loudness = () => (meter.getFloatTimeDomainData(samples), Math.max(...samples.map(Math.abs)));
    connect.call(this, meter);
  }
  return connect.call(this, target);
};
AudioBufferSourceNode.prototype.start = function (when) {
  scheduled.push([when * this.context.sampleRate, this.buffer.length]);
  return start.call(this, when);
};
"""


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    address: str

    @property
    def origin(self):
        return self.address.split("/?")[0]

    @property
    def token(self):
        return self.address.split("=")[1]


@contextmanager
def serving(temporary, *arguments):
    """`unmingle ui`, which keeps its files under `temporary`."""
    command = [sys.executable, "-m", "unmingle", "ui", "--no-browser", *map(str, arguments)]
    environment = {**os.environ, "TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Server(process, process.stdout.readline().strip())
        finally:
            process.terminate()


def find_browser():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


@contextmanager
def browsing():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--autoplay-policy=document-user-activation-required"]
        with playwright.chromium.launch(executable_path=find_browser(), args=flags) as browser:
            yield browser


def open_page(browser, server):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(1000 * PATIENCE_S)
    page.add_init_script(EARS)
    page.goto(server.address)
    page.wait_for_selector("main:not([hidden])")
    return page


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never came true")
        time.sleep(0.02)
    return value


def drop(page, path, target="header"):
    box, browser = page.locator(target).bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data})


def drag(page, start, stop):
    """Across the recording, between two shares of the width in view."""
    box = page.locator("#recording").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], y := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + stop * box["width"], y, steps=2)
    page.mouse.up()


def wait_until_drawn(page):
    page.wait_for_selector("#recording canvas[aria-busy=false]")
    page.wait_for_selector("canvas[aria-busy=true]", state="detached")


def wait_for_sound(page):
    until(lambda: page.evaluate("loudness()") > 1e-4)


def scene(alone_s, together_s):
    """The two true sources of a recording in which the voice is alone, then the music, and then they are together."""
    examples, truth = unmingle.demo_audio()
    rate = truth["voice"].rate
    voice, music = (examples[name].samples[rate : (1 + alone_s) * rate] for name in ("voice", "music"))
    later = [np.resize(truth[name].samples, together_s * rate) for name in ("voice", "music")]
    return np.concatenate([voice, 0 * music, later[0]]), np.concatenate([0 * voice, music, later[1]]), rate


def write(path, samples, rate, **options):
    unmingle.Audio(samples, rate).write(path, **options)
    return Path(path)
