// Small tools for building the page. Text only ever enters it as text nodes and attribute values.

export const $ = (selector) => document.querySelector(selector);

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text; // Rewriting it would drop the user's selection.
}

export const crossButton = (onclick) => el("button", { className: "plain cross", onclick }, "×");

const built = new WeakMap();

/** Keep one child of `parent` for each item. Nodes outlive updates, so focus and drags do too.
 *  `create(item)` returns the node and a function that brings it up to date. */
export function sync(parent, items, keyOf, create) {
  const before = built.get(parent) ?? new Map();
  const now = new Map(items.map((item) => [keyOf(item), before.get(keyOf(item)) ?? create(item)]));
  for (const [key, [node]] of before) if (!now.has(key)) node.remove();
  let next = parent.firstChild;
  for (const item of items) {
    const [node, update] = now.get(keyOf(item));
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update?.(item);
  }
  built.set(parent, now);
}

/** Follow the pointer from `down` until it is released. `end` learns whether it moved, or was only clicked. */
export function follow(down, move, end = () => {}) {
  const over = new AbortController();
  let moved = false;
  const finish = () => {
    over.abort();
    end(moved);
  };
  const step = (event) => {
    moved ||= Math.abs(event.clientX - down.clientX) > 3;
    if (moved) move(event);
  };
  addEventListener("pointermove", step, { signal: over.signal });
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, finish, { signal: over.signal });
}

/** A cleared drawing context in CSS pixels, sharp on any screen. */
export function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.fillStyle = getComputedStyle(canvas).color;
  pen.font = "10px Inter, system-ui, sans-serif";
  return { pen, width, height };
}

export function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export const lengthText = (seconds) =>
  seconds && seconds < 0.1 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(1)} s`;

const HUES = [185, 62, 305, 140, 20, 250, 100, 345];

/** Give a node the colour of a source, or grey for what has none. */
export function tint(node, sourceKey) {
  node.classList.add("tinted");
  node.style.setProperty("--hue", HUES[(sourceKey ?? 0) % HUES.length]);
  node.style.setProperty("--chroma", sourceKey === null ? 0 : 0.14);
  return node;
}
