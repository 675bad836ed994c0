// Marks on the recording: examples of the sources, the selected gap, and the gaps that were mended.

import { $, clamp, clock, crossButton, el, follow, lengthText, setText, sync, tint } from "./dom.js";
import { play, seek } from "./player.js";
import { activeSource, addExample, change, editSource, onPaint, project, repaint, tab } from "./store.js";
import { duration, place, reveal, timeAt } from "./view.js";

/** What is being drawn or moved, and is not saved yet. `id` names the region that it stands in for. */
let draft = null;

const ordered = (...times) => times.sort((one, other) => one - other);

function commit([start, stop], isGap) {
  if (start === stop) return;
  if (isGap) change({ selection: [start, stop] });
  else addExample(activeSource().key, (source) => source.regions.push([start, stop]));
}

function setDraft(next) {
  draft = next;
  repaint();
}

/** From the keyboard, a region runs between the playhead's places at two key presses. */
export const markIn = () => setDraft({ from: tab.position, isGap: tab.selectsGap });

export function markOut() {
  if (draft?.from !== undefined) commit(ordered(draft.from, tab.position), draft.isGap);
  setDraft(null);
}

export function abandon() {
  setDraft(null);
  change({ selection: null, selectsGap: false });
}

/** A range with its start, its stop or both moved by `shift` seconds, as far as it can go. */
function moved([start, stop], edge, shift) {
  const least = Math.min(tab.span / 500, stop - start);
  if (edge === "start") return [clamp(start + shift, 0, stop - least), stop];
  if (edge === "stop") return [start, clamp(stop + shift, start + least, duration())];
  const allowed = clamp(shift, -start, duration() - stop);
  return [start + allowed, stop + allowed];
}

function createExample(first) {
  let region = first;
  const set = (range) => editSource(region.source.key, (source) => (source.regions[region.index] = range));
  const remove = () => editSource(region.source.key, (source) => source.regions.splice(region.index, 1));
  const [name, cross] = [el("span"), Object.assign(crossButton(remove), { tabIndex: -1, ariaLabel: "Delete region" })];
  const edges = ["start", "stop"].map((edge) => el("i", { className: edge }));
  const node = el(
    "div",
    { className: "region example", tabIndex: 0, role: "group" },
    el("p", {}, name, cross),
    ...edges,
  );

  node.onpointerdown = (down) => {
    if (down.button || down.shiftKey) return;
    down.stopPropagation();
    if (down.target === cross) return;
    const { id, range, source } = region;
    const edge = edges.includes(down.target) ? down.target.className : null;
    const from = timeAt(down);
    change({ active: source.key });
    follow(
      down,
      (event) => setDraft({ id, range: moved(range, edge, timeAt(event) - from) }),
      (hasMoved) => {
        if (!hasMoved) seek(from);
        else if (draft) set(draft.range);
        setDraft(null);
      },
    );
  };
  node.ondblclick = () => play(...region.range);
  node.onfocus = () => node.matches(":focus-visible") && reveal(region.range[0]);
  node.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const range = project.marks.sources.find(({ key }) => key === region.source.key)?.regions[region.index];
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!range) return;
    if (direction) set(moved(range, event.shiftKey ? "stop" : null, (direction * tab.span) / 100));
    else if (event.key === "Delete" || event.key === "Backspace") remove();
    else if (event.key === "Enter") play(...range);
    else return;
    event.preventDefault();
  };

  const update = (next) => {
    region = next;
    const range = draft?.id === region.id ? draft.range : region.range;
    place(node, ...range);
    setText(name, region.source.name);
    node.ariaLabel = node.title = `${region.source.name}, ${clock(range[0])} to ${clock(range[1])}`;
  };
  return [tint(node, region.source.key), update];
}

function createOutline({ kind }) {
  const name = el("span");
  const node = el("div", { className: `region ${kind}` }, el("p", {}, name));
  const update = ({ range, text = lengthText(range[1] - range[0]), sourceKey = null }) => {
    place(tint(node, sourceKey), ...range);
    setText(name, text);
  };
  return [node, update];
}

function outlines() {
  const found = project.recording.gaps.map((range) => ({ id: `mended ${range}`, kind: "mended", range, text: "" }));
  if (tab.selection) found.push({ id: "selection", kind: "selection", range: tab.selection });
  if (draft && !draft.id) {
    const range = draft.range ?? ordered(draft.from, tab.position);
    found.push({ id: "draft", kind: "draft", range, sourceKey: draft.isGap ? null : activeSource().key });
  }
  return found;
}

onPaint(() => {
  if (!project.recording) return;
  const examples = project.marks.sources.flatMap((source) =>
    source.regions.map((range, index) => ({ id: `${source.key} ${index}`, source, index, range })),
  );
  const create = (item) => (item.kind ? createOutline(item) : createExample(item));
  sync($("#regions"), [...examples, ...outlines()], ({ id }) => id, create);
  $("#regions").inert = tab.selectsGap;
  const alone = `Drag over a place where “${activeSource().name}” sounds alone`;
  setText($("#hint"), tab.selectsGap ? "Zoom in, and drag over the gap or click" : alone);
});

$("#recording .surface").onpointerdown = (down) => {
  if (down.button) return;
  const [from, isGap] = [timeAt(down), tab.selectsGap || down.shiftKey];
  follow(
    down,
    (event) => setDraft({ range: ordered(from, timeAt(event)), isGap }),
    (hasMoved) => {
      if (!hasMoved) return seek(from);
      if (draft) commit(draft.range, isGap);
      setDraft(null);
    },
  );
};
