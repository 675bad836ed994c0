// The keyboard, and the list of keys that is made from the same table.

import { $, el } from "./dom.js";
import { soloOnly } from "./mixer.js";
import { seek, toggle } from "./player.js";
import { abandon, markIn, markOut } from "./regions.js";
import { toggleGapSelection } from "./repair.js";
import { activate, separate } from "./sources.js";
import { activeSource, change, project, redo, tab, undo } from "./store.js";
import { duration, fit, zoom } from "./view.js";

const step = (direction) => (event) => seek(tab.position + (direction * tab.span) / (event.shiftKey ? 5 : 50));
const solo = ({ key }) => project.parts[key - 1] && soloOnly(project.parts[key - 1]);
const showKeys = () => $("#keys").showModal();

function nextSource() {
  const { sources } = project.marks;
  activate(sources[(sources.indexOf(activeSource()) + 1) % sources.length].key);
}

const KEYS = [
  ["Space", "Play or pause", { " ": toggle }],
  ["← →", "Move the playhead; further with Shift", { arrowleft: step(-1), arrowright: step(1) }],
  ["Home End", "Go to the start or the end", { home: () => seek(0), end: () => seek(duration()) }],
  [
    "+ − 0",
    "Zoom in, zoom out, show everything",
    { "+": () => zoom(2), "=": () => zoom(2), "-": () => zoom(0.5), 0: fit },
  ],
  ["I O", "Start and finish a region at the playhead", { i: markIn, o: markOut }],
  ["N", "Mark the next source", { n: nextSource }],
  ["G", "Select gaps in place of examples", { g: toggleGapSelection }],
  ["Esc", "Drop the selection", { escape: abandon }],
  ["S", "Separate", { s: separate }],
  ["A", "Switch between original and result", { a: () => change({ hearsOriginal: !tab.hearsOriginal }) }],
  ["1–9", "Solo a part", Object.fromEntries([..."123456789"].map((digit) => [digit, solo]))],
  [
    "Ctrl+Z",
    "Undo a change to the sources; redo with Shift",
    { "ctrl+z": (event) => (event.shiftKey ? redo() : undo()) },
  ],
  ["Tab", "Reach a region. Then ← → move it, with Shift resize it; Enter plays it; Delete removes it", {}],
  ["Ctrl+wheel", "Zoom at the pointer. Shift and the wheel scroll", {}],
  ["?", "Show this list", { "?": showKeys }],
];
const actions = new Map(KEYS.flatMap(([, , bound]) => Object.entries(bound)));

/** Text fields keep all their keys, and other inputs those that operate them. Buttons are pressed with Enter. */
function isTaken({ target, key }) {
  if (target.matches("dialog *, .name")) return true;
  if (target.matches("[type=checkbox]")) return key === " ";
  return target.matches("input, pre") && /^(Arrow|Home|End)/.test(key);
}

addEventListener("keydown", (event) => {
  const action = actions.get((event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase());
  if (!action || !project?.recording || event.defaultPrevented || event.altKey || isTaken(event)) return;
  event.preventDefault();
  if (!event.repeat || event.key !== " ") action(event);
});
addEventListener("keyup", (event) => {
  if (event.key === " " && project?.recording && !isTaken(event)) event.preventDefault(); // Or it clicks a button too.
});

for (const [keys, meaning] of KEYS) {
  $("#key-list").append(el("dt", {}, ...keys.split(" ").map((key) => el("kbd", {}, key))), el("dd", {}, meaning));
}
$("#help").onclick = showKeys;
$("#close-keys").onclick = () => $("#keys").close();
