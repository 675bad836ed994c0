// The transport, the overview, the ruler and the recording's lane.

import { $, clock, follow, prepare, setText } from "./dom.js";
import { hear, heard, sides } from "./mixer.js";
import { isPlaying, seek, toggle } from "./player.js";
import { onPaint, project, repaint, tab } from "./store.js";
import { drawTrack } from "./tiles.js";
import { across, duration, fit, isInView, show, timeAt, zoom } from "./view.js";

const TICK_PIXELS = 80;
const TICKS_S = [1e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600];

function drawRuler() {
  const { pen, width, height } = prepare($("#ruler"));
  const least = (TICK_PIXELS / width) * tab.span;
  const step = TICKS_S.find((each) => each >= least) ?? 1800 * Math.ceil(least / 1800);
  for (let tick = Math.floor(tab.start / step); tick * step < tab.start + tab.span; tick++) {
    const x = Math.round(across(tick * step) * width);
    pen.fillRect(x, height - 12, 1, 12);
    pen.fillText(clock(tick * step, Math.max(0, -Math.floor(Math.log10(step)))), x + 5, height - 5);
  }
}

onPaint(() => {
  if (!project.recording) return;
  const { original, current } = project.recording;
  drawRuler();
  drawTrack($("#recording canvas"), heard() === "original" ? original : current, tab.start, tab.span);
  drawTrack($("#overview canvas"), current, 0, duration(), 1);
  const percent = (seconds) => `${(100 * seconds) / duration()}%`;
  Object.assign($("#window").style, { left: percent(tab.start), width: percent(tab.span) });
  $("#playhead").hidden = !isInView(tab.position);
  $("#playhead").style.left = `${100 * across(tab.position)}%`;
  setText($("#clock"), clock(tab.position, tab.span < 2 ? 3 : 1));
  $("#play").ariaLabel = isPlaying() ? "Pause" : "Play";
  $("#compare").hidden = sides().length === 1;
  for (const button of $("#compare").children) {
    Object.assign(button, { hidden: !sides().includes(button.value), ariaPressed: heard() === button.value });
  }
});

$("#play").onclick = toggle;
for (const button of $("#compare").children) button.onclick = () => hear(button.value);
$("#zoom-in").onclick = () => zoom(2);
$("#zoom-out").onclick = () => zoom(1 / 2);
$("#zoom-fit").onclick = fit;
$("#ruler").onclick = (event) => seek(timeAt(event));

$("#overview").onpointerdown = (down) => {
  const { left, width } = $("#overview").getBoundingClientRect();
  const time = (event) => ((event.clientX - left) / width) * duration();
  const grip = isInView(time(down)) ? time(down) - tab.start : tab.span / 2;
  const scroll = (event) => show(time(event) - grip);
  scroll(down);
  follow(down, scroll);
};

function turnWheel(event) {
  const unit = event.deltaMode ? 20 : 1;
  const [x, y] = [event.deltaX * unit, event.deltaY * unit];
  if (event.ctrlKey || event.metaKey) zoom(2 ** -(Math.sign(y) * Math.min(Math.abs(y) / 60, 0.6)), timeAt(event));
  else if (event.shiftKey || Math.abs(x) > Math.abs(y))
    show(tab.start + ((x || y) / $("#ruler").clientWidth) * tab.span);
  else return;
  event.preventDefault();
}

$("#timeline").addEventListener("wheel", turnWheel, { passive: false });
new ResizeObserver(repaint).observe($("#recording"));
