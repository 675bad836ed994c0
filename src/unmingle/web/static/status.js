// Progress, errors and notes. Each is shown in the element that bears the name of its place.

import { el, setText, sync } from "./dom.js";
import { act, errors, project, repaint } from "./store.js";

/** Files on their way to the server, each as { title, place, share, cancel }. */
export const uploads = new Set();

export const isBusy = () => Boolean(project.work) || uploads.size > 0;

function createProgress(first) {
  let work = first;
  const [title, bar] = [el("span"), el("progress")];
  const cancel = el("button", { className: "small", onclick: () => work.cancel() }, "Cancel");
  const update = (now) => {
    work = now;
    setText(title, `${work.title}… ${Math.floor(100 * work.share)}%`);
    bar.value = work.share;
    bar.ariaLabel = work.title;
  };
  return [el("div", {}, title, bar, cancel), update];
}

function createMessage({ kind, text }) {
  return [el("p", { className: `message ${kind}`, role: kind === "error" ? "alert" : "status" }, text)];
}

export function paintStatus() {
  const running = [...uploads, ...(project.work ? [{ ...project.work, cancel: () => act("page", "cancel") }] : [])];
  for (const node of document.querySelectorAll("[data-progress]")) {
    const here = running.filter(({ place }) => place === node.dataset.progress);
    sync(node, here.slice(0, 1), ({ place }) => place, createProgress);
  }
  const messages = [...project.messages, ...[...errors].map(([place, text]) => ({ place, text, kind: "error" }))];
  for (const node of document.querySelectorAll("[data-messages]")) {
    const here = messages.filter(({ place }) => place === node.dataset.messages);
    sync(node, here, ({ text }) => text, createMessage);
  }
}

/** Show `send(progress, signal)` at `place`, with a button that cancels it. */
export async function watch(title, place, send) {
  const control = new AbortController();
  const work = { title, place, share: 0, cancel: () => control.abort() };
  const progress = (share) => {
    work.share = share;
    repaint();
  };
  uploads.add(work);
  repaint();
  try {
    return await send(progress, control.signal);
  } finally {
    uploads.delete(work);
    repaint();
  }
}
