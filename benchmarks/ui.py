"""The table of docs/ui.md, from dropping in a recording to hearing a part: python -m benchmarks.ui"""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from benchmarks.report import hardware, publish, table
from tests import test_web_driver as driver

FORMATS = ((16_000, 1), (48_000, 1), (48_000, 2))
ALONE_S, TOGETHER_S = 10, 40


def waits(browser: Any, folder: Path, recording: Path) -> list[float]:
    """On a new server, with no pause between the steps: the seconds until it is drawn, and then until it is heard."""
    with driver.serving(folder) as server, driver.open_page(browser, server) as page:
        dropped = time.perf_counter()
        driver.drop(page, recording)
        driver.wait_until_drawn(page)
        drawn = time.perf_counter()
        share = ALONE_S / (2 * ALONE_S + TOGETHER_S)
        driver.drag(page, 0.005, share - 0.005)
        driver.drag(page, share + 0.005, 2 * share - 0.005)
        clicked = time.perf_counter()
        page.click("#separate")
        page.wait_for_selector("#parts .lane")
        driver.wait_for_sound(page)
        return [drawn - dropped, time.perf_counter() - clicked]


def main() -> None:
    voice, music, own_rate = driver.scene(ALONE_S, TOGETHER_S)
    rows, load = [], os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as folder, driver.browsing() as browser:
        for rate, channels in FORMATS:
            mixture = soxr.resample(np.column_stack([voice + music, voice + 0.6 * music][:channels]), own_rate, rate)
            recording = driver.write(Path(folder, f"{rate}-{channels}.wav"), mixture, rate)
            seconds = waits(browser, Path(folder), recording)
            rows.append([f"{rate // 1000} kHz, {('mono', 'stereo')[channels - 1]}", *seconds, sum(seconds)])
        setting = f"One run each, in headless Chromium {browser.version}; {hardware()}; load average {load:.1f} before."
    header = ["60 s recording", "Drop to picture (s)", "Click to sound (s)", "All waiting (s)"]
    publish("ui.md", "waiting", f"{table(header, rows)}\n\n{setting}")


if __name__ == "__main__":
    main()
