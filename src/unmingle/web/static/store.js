// The page's state. The server holds the project; the tab's storage holds how it is being looked at and heard.

import * as api from "./api.js";

const POLL_MS = 100;
const UNDO_STEPS = 100;

/** The server's last description of the project, with any edits to `marks` that are still on their way to it. */
export let project = null;

export const tab = {
  recording: null, // The track that the settings below were made for.
  start: 0, // The stretch in view, in seconds.
  span: 1,
  position: 0,
  active: 0, // The source that a drag marks.
  selectsGap: false,
  selection: null,
  hearsOriginal: false,
  result: "parts", // What is heard otherwise: "parts" or "repaired".
  mixer: {},
  theme: null,
  ...JSON.parse(sessionStorage.getItem("tab")),
};
addEventListener("pagehide", () => sessionStorage.setItem("tab", JSON.stringify(tab)));

const painters = [];
const watchers = [];
let isDue = false;

/** Call `painter` once a frame while anything changes. */
export const onPaint = (painter) => painters.push(painter);

/** Call `watcher(before)` whenever the server has described the project anew. */
export const onProject = (watcher) => watchers.push(watcher);

export function repaint() {
  if (isDue || !project) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    for (const painter of painters) painter();
  });
}

export function change(settings) {
  Object.assign(tab, settings);
  repaint();
}

/** Errors that the page itself met, by the place where each is shown. */
export const errors = new Map();

export function complain(place, text) {
  errors.set(text === api.GONE ? "page" : place, text);
  repaint();
}

let queue = Promise.resolve();
let unsaved = 0;
let poll;

/** Requests go one at a time, so that an older description never replaces a newer one. */
function exchange(place, send) {
  queue = queue
    .then(send)
    .then(adopt)
    .catch((error) => complain(place, error.message));
  return queue;
}

function adopt(described) {
  const before = project;
  project = unsaved ? { ...described, marks: before.marks } : described;
  errors.delete("page");
  if (before?.recording?.original !== project.recording?.original) past.length = future.length = 0;
  for (const watcher of watchers) watcher(before);
  clearTimeout(poll);
  if (project.work) poll = setTimeout(refresh, POLL_MS);
  repaint();
}

export const refresh = () => exchange("page", () => api.get("state"));

export function act(place, action, body) {
  errors.clear();
  return exchange(place, () => api.post(action, body));
}

const past = [];
const future = [];

function save(marks) {
  project.marks = marks;
  unsaved += 1;
  errors.clear();
  const restore = (error) => {
    refresh(); // Back to the marks that the server has.
    throw error;
  };
  exchange("separate", () =>
    api
      .post("marks", marks)
      .catch(restore)
      .finally(() => (unsaved -= 1)),
  );
  repaint();
}

/** Change a copy of the marks with `edit`, and save it as one step that can be undone. */
export function editMarks(edit) {
  const marks = structuredClone(project.marks);
  edit(marks);
  if (past.push(project.marks) > UNDO_STEPS) past.shift();
  future.length = 0;
  save(marks);
}

export const editSource = (key, edit) => editMarks((marks) => edit(marks.sources.find((each) => each.key === key)));

function travel(from, to) {
  if (!from.length) return;
  to.push(project.marks);
  save(from.pop());
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);

export const hasExamples = (source) => source.regions.length + source.files.length > 0;

export const activeSource = () =>
  project.marks.sources.find(({ key }) => key === tab.active) ?? project.marks.sources[0];

/** After a source's first example, the next drag goes to a source that has none. */
export function addExample(key, add) {
  const isFirst = !hasExamples(project.marks.sources.find((each) => each.key === key));
  editSource(key, add);
  change({ active: (isFirst ? project.marks.sources.find((each) => !hasExamples(each))?.key : null) ?? key });
}

/** Add a source to `marks`, under the lowest free key. */
export function newSource(marks, name) {
  let key = 0;
  while (marks.sources.some((each) => each.key === key)) key += 1;
  marks.sources.push({ key, name: name ?? `Source ${key + 1}`, regions: [], files: [] });
  return marks.sources.at(-1);
}
