// Files that are dropped or chosen: a recording, a source's examples or model, or a label track.

import * as api from "./api.js";
import { $ } from "./dom.js";
import { watch } from "./status.js";
import { act, addExample, complain, editMarks, errors, hasExamples, newSource, project, refresh } from "./store.js";

const isModel = (file) => /\.unmingle$/i.test(file.name);
const isLabels = (file) => /\.(txt|tsv|csv)$/i.test(file.name);
const stem = (file) => file.name.replace(/\.[^.]*$/, "");
const isUnnamed = (source) => /^Source \d+$/.test(source.name);

/** The server's answer, or null if the file was refused or cancelled. */
async function send(path, place, file) {
  try {
    const most = project.limits.upload_bytes;
    if (file.size > most)
      throw new Error(`${file.name} is over ${most / 2 ** 30} GiB; name it after “unmingle ui” instead`);
    return await watch("Loading", place, (progress, signal) => api.upload(path, file, progress, signal));
  } catch (error) {
    complain(place, error.message);
    return null;
  }
}

async function openRecording(file) {
  if (project.work) return complain("open", "wait for the work that is running, or cancel it, and then open the file");
  const hasWork = project.commands.length || project.marks.sources.some(({ regions }) => regions.length);
  if (hasWork && !confirm(`Open ${file.name}? The regions and parts of ${project.recording.name} will be lost.`))
    return;
  if (await send("recording", "open", file)) refresh();
}

export async function addFiles(sourceKey, files) {
  for (const file of files) {
    const reply = await send("example", `source-${sourceKey}`, file);
    if (!reply || !project.marks.sources.some(({ key }) => key === sourceKey)) return;
    addExample(sourceKey, (source) => {
      if (isUnnamed(source) && !hasExamples(source)) source.name = stem(file);
      source.files.push(reply.key);
    });
  }
}

/** The source of that name, or else one that is still blank, or else a new one. */
function sourceFor(marks, name) {
  const named = marks.sources.find((each) => each.name === name);
  const blank = marks.sources.find((each) => isUnnamed(each) && !hasExamples(each));
  return named ?? (blank ? Object.assign(blank, { name }) : newSource(marks, name));
}

async function addLabels(file) {
  const spans = await send("labels", "separate", file);
  if (!spans) return;
  const end = project.recording.duration_s;
  const usable = spans.filter(([start, stop]) => start < Math.min(stop, end));
  editMarks((marks) => {
    for (const [start, stop, name] of usable)
      sourceFor(marks, name || stem(file)).regions.push([start, Math.min(stop, end)]);
  });
  const lost = spans.length - usable.length;
  if (lost) complain("separate", `${file.name}: left out ${lost} of its labels, for being empty or past the end`);
}

async function addModel(file) {
  const reply = await send("example", "separate", file);
  if (reply) editMarks((marks) => sourceFor(marks, stem(file)).files.push(reply.key));
}

async function takeFiles(files) {
  const recordings = files.filter((file) => !isModel(file) && !isLabels(file));
  if (recordings.length > 1) return complain("open", "open one recording at a time; drop examples on their source");
  if (recordings.length) return openRecording(recordings[0]);
  if (!project.recording) return complain("open", "open a recording first, and then add models or labels");
  for (const file of files) await (isModel(file) ? addModel : addLabels)(file);
}

export function choose(use, multiple) {
  const picker = Object.assign($("#picker"), { multiple, value: "" });
  picker.onchange = () => {
    errors.clear();
    use([...picker.files]);
  };
  picker.click();
}

const dropTarget = (event) => event.target.closest?.(".source") ?? document.body;

function highlight(target) {
  $(".dropping")?.classList.remove("dropping");
  target?.classList.add("dropping");
}

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  highlight(dropTarget(event));
});
addEventListener("dragleave", () => highlight(null));
addEventListener("drop", (event) => {
  const [files, key] = [[...event.dataTransfer.files], dropTarget(event).dataset.source];
  if (!files.length) return;
  event.preventDefault();
  highlight(null);
  errors.clear();
  if (key === undefined || files.some(isLabels)) takeFiles(files);
  else addFiles(Number(key), files);
});

$("#open").onclick = $("#choose").onclick = () => choose(takeFiles, false);
$("#demo").onclick = () => act("open", "demo");
