// How loud each track is: the parts' gains, mutes and solos, and the switch between original and result.

import { change, project, tab } from "./store.js";

const slot = (part) => part.source ?? "rest";

export const settings = (part) => ({ gainDb: 0, mute: false, solo: false, ...tab.mixer[slot(part)] });

export function adjust(part, changes) {
  change({ mixer: { ...tab.mixer, [slot(part)]: { ...settings(part), ...changes } } });
  hear("parts");
}

/** Hear one part alone, or all of them if it is alone already. */
export function soloOnly(part) {
  const solo = !settings(part).solo;
  for (const each of project.parts) adjust(each, each === part ? { solo, mute: false } : { solo: false });
}

export function partGain(part) {
  const { gainDb, mute, solo } = settings(part);
  const isHeard = !mute && (solo || !project.parts.some((each) => settings(each).solo));
  return isHeard ? 10 ** (gainDb / 20) : 0;
}

/** What there is to compare, of "original", "repaired" and "parts". */
export function sides() {
  const { original, current } = project.recording;
  return ["original", current !== original && "repaired", project.parts.length && "parts"].filter(Boolean);
}

export function heard() {
  if (tab.hearsOriginal) return "original";
  return sides().includes(tab.result) ? tab.result : sides().at(-1);
}

export const hear = (side) =>
  change(side === "original" ? { hearsOriginal: true } : { hearsOriginal: false, result: side });

/** The gain of every track. The sides that are not heard play too, silently, so that a switch is instant. */
export function trackGains() {
  const { original, current } = project.recording;
  const parts = project.parts.map((part) => [part.track, heard() === "parts" ? partGain(part) : 0]);
  return new Map([...parts, [current, Number(heard() === "repaired")], [original, Number(heard() === "original")]]);
}
