// Declipping, and the mending of selected gaps.

import { $, clock, crossButton, el, lengthText, sync } from "./dom.js";
import { hear } from "./mixer.js";
import { isBusy } from "./status.js";
import { act, change, complain, onPaint, onProject, project, tab } from "./store.js";
import { show } from "./view.js";

function repair(changes) {
  const { declip, gaps } = project.recording;
  if (!isBusy()) act("repair", "repair", { declip, gaps, ...changes });
}

export const toggleGapSelection = () => change({ selectsGap: !tab.selectsGap, selection: null });

function createGap([start, stop]) {
  const text = `${clock(start, 2)}, ${lengthText(stop - start)}`;
  const look = () => show(start - 10 * (stop - start), 21 * (stop - start));
  const cross = crossButton(() =>
    repair({ gaps: project.recording.gaps.filter((gap) => `${gap}` !== `${[start, stop]}`) }),
  );
  cross.ariaLabel = `Undo the mend at ${text}`;
  return [el("li", {}, el("button", { className: "plain", title: "Show this mend", onclick: look }, text), cross)];
}

onPaint(() => {
  if (!project.recording) return;
  $("#declip").ariaPressed = project.recording.declip;
  $("#select-gap").ariaPressed = tab.selectsGap;
  $("#declip").ariaDisabled = $("#mend").ariaDisabled = isBusy();
  $("#mend").classList.toggle("primary", Boolean(tab.selection));
  sync($("#gaps"), project.recording.gaps, String, createGap);
});

onProject((before) => {
  if (before?.recording && before.recording.current !== project.recording.current) {
    change({ selection: null });
    hear("repaired");
  }
});

$("#declip").onclick = () => repair({ declip: !project.recording.declip });
$("#select-gap").onclick = toggleGapSelection;
$("#mend").onclick = () => {
  if (tab.selection) return repair({ gaps: [...project.recording.gaps, tab.selection] });
  change({ selectsGap: true });
  complain("repair", "drag over the gap or click in the recording first");
};
