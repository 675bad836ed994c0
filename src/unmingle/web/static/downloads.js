// The files to download, and the command that repeats the work.

import { address } from "./api.js";
import { $, el, setText, sync } from "./dom.js";
import { partGain } from "./mixer.js";
import { onPaint, project } from "./store.js";

const KINDS = ["part", "remix", "recording", "model", "labels"];

function createLink({ name, kind }) {
  const link = el("a", { download: "" }, el("span", {}, name), el("small", { className: "quiet" }, kind));
  link.title = kind === "remix" ? "The parts with their gains, mutes and solos" : name;
  return [el("li", {}, link), ({ path }) => link.setAttribute("href", address(path))];
}

onPaint(() => {
  const links = project.exports.map((each) => ({ ...each, path: `download/${encodeURIComponent(each.name)}` }));
  if (project.parts.length) {
    const gains = new URLSearchParams(project.parts.map((part) => [part.track, partGain(part)]));
    links.push({ name: "The mix as you set it", kind: "remix", path: `remix?${gains}` });
  }
  links.sort((one, other) => KINDS.indexOf(one.kind) - KINDS.indexOf(other.kind));
  sync($("#exports"), links, ({ name }) => name, createLink);
  $("#downloads").hidden = !links.length;
  $("#repeat").hidden = !project.commands.length;
  setText($("#command"), project.commands.join("\n"));
});

$("#copy").onclick = async () => {
  getSelection().selectAllChildren($("#command")); // Ready for Ctrl+C, should the browser refuse.
  setText(
    $("#copy"),
    await navigator.clipboard.writeText($("#command").textContent).then(
      () => "Copied",
      () => "Ctrl+C",
    ),
  );
  setTimeout(() => setText($("#copy"), "Copy"), 1500);
};
