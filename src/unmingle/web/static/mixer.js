// How loud each track is: the parts' gains, mutes and solos, and the switch between original and result.

import { change, project, tab } from "./store.js";

const slot = (part) => part.source ?? "rest";

export const settings = (part) => ({ gainDb: 0, mute: false, solo: false, ...tab.mixer[slot(part)] });

export function adjust(part, changes) {
  change({ mixer: { ...tab.mixer, [slot(part)]: { ...settings(part), ...changes } }, hearsOriginal: false });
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

export const hasResult = () => project.parts.length > 0 || project.recording.current !== project.recording.original;

export const hearsOriginal = () => tab.hearsOriginal || !hasResult();

/** The gain of every track that plays. The side that is not heard plays too, silently, so a switch is instant. */
export function trackGains() {
  const { original, current } = project.recording;
  const result = project.parts.length ? project.parts.map((part) => [part.track, partGain(part)]) : [[current, 1]];
  return new Map([...result.map(([key, gain]) => [key, hearsOriginal() ? 0 : gain]), [original, +hearsOriginal()]]);
}
