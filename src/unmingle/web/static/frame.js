// The header, the theme, and the choice between the empty page and the desk.

import { $, clock, setText } from "./dom.js";
import { pause } from "./player.js";
import { change, onPaint, onProject, project, repaint, tab } from "./store.js";
import { fit } from "./view.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (tab.theme ? tab.theme === "dark" : prefersDark.matches);

function facts({ duration_s, rate, channels }) {
  const layout = { 1: "mono", 2: "stereo" }[channels] ?? `${channels} channels`;
  return `${clock(duration_s, duration_s < 10 ? 2 : 0)} · ${rate / 1000} kHz · ${layout}`;
}

onPaint(() => {
  const { recording } = project;
  document.documentElement.style.colorScheme = tab.theme ?? "";
  setText($("#theme"), isDark() ? "Light" : "Dark");
  $("#empty").hidden = Boolean(recording);
  $("#desk").hidden = !recording;
  setText($("#file-name"), recording?.name ?? "");
  setText($("#file-facts"), recording ? facts(recording) : "");
  setText($("title"), recording ? `${recording.name} – unmingle` : "unmingle");
});

onProject(() => {
  if (!project.recording || project.recording.original === tab.recording) return;
  pause();
  change({
    recording: project.recording.original,
    position: 0,
    active: 0,
    selectsGap: false,
    selection: null,
    mixer: {},
  });
  fit();
});

$("#theme").onclick = () => change({ theme: isDark() ? "light" : "dark" });
prefersDark.onchange = repaint;
