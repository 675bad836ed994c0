// The list of sources, and the button that separates them.

import { $, crossButton, el, lengthText, setText, sync, tint } from "./dom.js";
import { addFiles, choose } from "./files.js";
import { isBusy, paintStatus } from "./status.js";
import { act, activeSource, change, editMarks, editSource, hasExamples, newSource, onPaint, project } from "./store.js";

export const activate = (key) => change({ active: key, selectsGap: false });

export const separate = () => isBusy() || act("separate", "separate");

function summary({ regions, files }) {
  if (!regions.length) return files.length ? "From files" : "No examples yet";
  const seconds = regions.reduce((total, [start, stop]) => total + stop - start, 0);
  return `${regions.length} region${regions.length > 1 ? "s" : ""}, ${lengthText(seconds)}`;
}

function createFile(sourceKey, key) {
  const { name, is_model } = project.files[key];
  const cross = crossButton(() => editSource(sourceKey, (source) => source.files.splice(source.files.indexOf(key), 1)));
  cross.ariaLabel = `Remove ${name}`;
  return [el("li", { title: is_model ? "A model" : "Example audio" }, el("span", {}, name), cross)];
}

function createCard({ key }) {
  const pick = el("input", { type: "radio", name: "active", title: "A drag on the recording marks this source" });
  const name = el("input", { className: "name", ariaLabel: "Name", maxLength: project.limits.name_letters });
  const cross = crossButton(() =>
    editMarks((marks) => (marks.sources = marks.sources.filter((each) => each.key !== key))),
  );
  const add = el("button", { className: "plain small", title: "Example audio or a model. Or drop it here." }, "+ File");
  const [facts, files] = [el("span", { className: "quiet" }), el("ul", { className: "chips" })];
  const [progress, messages] = [el("div", { className: "progress" }), el("div")];
  const rows = [
    el("div", { className: "row" }, pick, name, cross),
    el("div", { className: "row between" }, facts, add),
  ];
  const node = el("li", { className: "source" }, ...rows, files, progress, messages);
  node.dataset.source = key;
  progress.dataset.progress = messages.dataset.messages = `source-${key}`;
  node.onclick = pick.onchange = () => activate(key);
  name.spellcheck = false;
  name.oninput = () => editSource(key, (source) => (source.name = name.value));
  name.onfocus = () => name.select();
  name.onkeydown = (event) => ["Enter", "Escape"].includes(event.key) && !event.isComposing && pick.focus();
  add.onclick = () => choose((chosen) => addFiles(key, chosen), true);

  const update = (source) => {
    pick.checked = key === activeSource().key;
    pick.ariaLabel = `Mark ${source.name}`;
    cross.ariaLabel = `Remove ${source.name}`;
    cross.disabled = project.marks.sources.length === 1;
    if (document.activeElement !== name) name.value = source.name;
    setText(facts, summary(source));
    sync(
      files,
      source.files.filter((file) => file in project.files),
      String,
      (file) => createFile(key, file),
    );
  };
  return [tint(node, key), update];
}

onPaint(() => {
  const { sources, rest } = project.marks;
  const isAlone = sources.filter(hasExamples).length === 1; // Then there is always a rest.
  sync($("#sources"), sources, ({ key }) => key, createCard);
  paintStatus();
  $("#add-source").disabled = sources.length >= project.limits.sources;
  Object.assign($("#rest"), { checked: rest || isAlone, disabled: isAlone });
  $("#separate").ariaDisabled = isBusy();
  setText($("#separate"), project.parts.length ? "Separate again" : "Separate");
  $("#stale").hidden = !project.is_stale || isBusy();
});

$("#add-source").onclick = () => editMarks((marks) => activate(newSource(marks).key));
$("#rest").onchange = (event) => editMarks((marks) => (marks.rest = event.target.checked));
$("#separate").onclick = separate;
