// One lane for each part, with its solo, mute and gain.

import { $, el, setText, sync, tint } from "./dom.js";
import { adjust, hear, heard, partGain, settings, soloOnly } from "./mixer.js";
import { play, isPlaying, seek } from "./player.js";
import { onPaint, onProject, project, tab } from "./store.js";
import { drawTrack } from "./tiles.js";
import { duration, timeAt } from "./view.js";

const decibels = (value) => `${value > 0 ? "+" : ""}${value.toFixed(1).replace("-", "−")} dB`;

function createLane({ name, track, source, level_db }) {
  const part = () => project.parts.find((each) => each.track === track);
  const solo = el(
    "button",
    { className: "small", title: "Hear this part alone. Shift adds it to the others." },
    "Solo",
  );
  const mute = el("button", { className: "small" }, "Mute");
  const gain = el("input", { type: "range", min: -36, max: 12, step: 0.5, ariaLabel: `Gain of ${name}` });
  const [amount, canvas] = [el("span", { className: "amount" }), el("canvas")];
  solo.onclick = (event) => (event.shiftKey ? adjust(part(), { solo: !settings(part()).solo }) : soloOnly(part()));
  mute.onclick = () => adjust(part(), { mute: !settings(part()).mute });
  gain.oninput = () => adjust(part(), { gainDb: gain.valueAsNumber });
  gain.ondblclick = () => adjust(part(), { gainDb: 0 });
  canvas.onclick = (event) => seek(timeAt(event));

  const level = level_db === null || level_db < -90 ? "silent" : `${decibels(level_db)} against the whole`;
  const title = [el("h3", {}, name), el("span", { className: "quiet level" }, level)];
  const head = el("div", { className: "head" }, ...title, solo, mute, gain, amount);
  const node = el("section", { className: "lane", ariaLabel: name }, head, el("div", { className: "surface" }, canvas));
  const update = (now) => {
    solo.ariaPressed = settings(now).solo;
    mute.ariaPressed = settings(now).mute;
    gain.value = settings(now).gainDb;
    setText(amount, decibels(settings(now).gainDb));
    node.classList.toggle("unheard", heard() !== "parts" || !partGain(now));
    drawTrack(canvas, track, tab.start, tab.span);
  };
  return [tint(node, source), update];
}

onPaint(() => sync($("#parts"), project.parts, ({ track }) => track, createLane));

/** The start of the longest stretch that is no example: there the sources are most likely to sound together. */
function unmarkedStart() {
  const ranges = project.marks.sources.flatMap(({ regions }) => regions).sort(([one], [other]) => one - other);
  let [best, longest, reached] = [0, 1, 0];
  for (const [start, stop] of [...ranges, [duration(), duration()]]) {
    if (start - reached > longest) [best, longest] = [reached, start - reached];
    reached = Math.max(reached, stop);
  }
  return best;
}

// The parts add up to the original, so the first separation starts with one of them playing alone.
onProject((before) => {
  if (!before || !project.parts.length || before.parts[0]?.track === project.parts[0].track) return;
  hear("parts");
  if (before.parts.length) return;
  soloOnly(project.parts[0]);
  if (!isPlaying() && !document.hidden && navigator.userActivation?.hasBeenActive) play(unmarkedStart());
});
