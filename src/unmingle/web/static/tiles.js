// Waveforms and spectrograms, drawn from tiles that are fetched for what is in view and kept in a bounded cache.

import * as api from "./api.js";
import { clamp, prepare } from "./dom.js";
import { complain, project, repaint } from "./store.js";

const MOST_TILES = 400; // Of 200 kB each.
const MOST_REQUESTS = 3; // Leaves connections free for sound.
const WAVE_SHARE = 0.3;
const COLOURS = [
  [9, 10, 22],
  [30, 22, 72],
  [84, 32, 122],
  [156, 50, 122],
  [224, 88, 92],
  [251, 160, 84],
  [253, 240, 186],
];

const palette = new Uint32Array(
  Uint8ClampedArray.from({ length: 1024 }, (_, at) => {
    const place = ((at >> 2) / 256) * (COLOURS.length - 1);
    const [below, above] = [0, 1].map((next) => COLOURS[Math.floor(place) + next][at % 4] ?? 255);
    return below + (place % 1) * (above - below);
  }).buffer,
);

const cache = new Map(); // In order of last use.
const requested = new Set();
let arrivals = 0;

async function load(path) {
  const { columns, rows } = project.layout;
  const content = await api.bytes(`tile/${path}`);
  const pixels = Uint32Array.from(new Uint8Array(content, 8 * columns), (loudness) => palette[loudness]);
  const picture = await createImageBitmap(new ImageData(new Uint8ClampedArray(pixels.buffer), columns, rows));
  return { extremes: new Float32Array(content.slice(0, 8 * columns)), picture };
}

/** Nothing is queued: each arrival repaints, which asks for whatever is missing by then. */
async function request(path) {
  if (requested.has(path) || requested.size >= MOST_REQUESTS) return;
  requested.add(path);
  try {
    cache.set(path, await load(path));
  } catch (error) {
    cache.set(path, null);
    if (error.status !== 404) complain("timeline", error.message); // A 404 is a track that has just been replaced.
  }
  if (cache.size > MOST_TILES) {
    const [[oldest, tile]] = cache;
    tile?.picture.close();
    cache.delete(oldest);
  }
  requested.delete(path);
  arrivals += 1;
  repaint();
}

/** A tile, or while it is on its way the matching columns of a coarser one. */
function find(track, zoom, index) {
  for (let scale = 1, level = zoom; level <= 32; scale *= 2, level += 1) {
    const path = `${track}/${level}/${Math.floor(index / scale)}`;
    const tile = cache.get(path);
    if (tile === undefined && scale === 1) request(path);
    if (!tile) continue;
    cache.delete(path);
    cache.set(path, tile);
    const count = project.layout.columns / scale;
    return { ...tile, first: (index % scale) * count, count };
  }
  return null;
}

function drawWave(pen, { extremes, first, count }, left, width, height) {
  const y = (sample) => (height / 2) * (1 - 0.94 * clamp(sample / (project.recording.peak || 1), -1, 1));
  const columns = Array.from({ length: Math.ceil(count) + 1 }, (_, step) => {
    const at = 2 * Math.floor(first + Math.min(step, Math.ceil(count) - 1));
    return { x: left + Math.min(step / count, 1) * width, low: y(extremes[at]), high: y(extremes[at + 1]) };
  });
  pen.beginPath();
  for (const { x, high } of columns) pen.lineTo(x, high);
  for (const { x, low } of columns.reverse()) pen.lineTo(x, low);
  pen.strokeStyle = pen.fillStyle;
  pen.lineJoin = "bevel";
  pen.fill();
  pen.stroke();
}

function drawFrequencies(pen, top, height) {
  const warp = (hertz) => Math.log1p(hertz / project.layout.knee_hz);
  let last = top + height;
  pen.fillStyle = "#fffc";
  pen.shadowColor = "#000";
  pen.shadowBlur = 3;
  for (const hertz of [20, 250, 1000, 2000, 4000, 8000, 16000, 32000, 64000]) {
    const y = top + height * (1 - warp(hertz) / warp(project.recording.rate / 2));
    if (y < top + 8 || last - y < 14) continue;
    pen.fillRect(0, Math.round(y), 4, 1);
    pen.fillText(hertz < 1000 ? `${hertz} Hz` : `${hertz / 1000} kHz`, 7, y + 4);
    last = y;
  }
  pen.shadowBlur = 0;
}

const drawn = new WeakMap();

/** Draw `span` seconds of a track from `start`. A canvas that would look the same is left alone. */
export function drawTrack(canvas, track, start, span, waveShare = WAVE_SHARE) {
  const { rate, duration_s, peak } = project.recording;
  const looks = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio, getComputedStyle(canvas).color];
  const wanted = [track, start, span, peak, arrivals, looks].join();
  if (drawn.get(canvas) === wanted || !canvas.clientWidth) return;
  drawn.set(canvas, wanted);

  const { pen, width, height } = prepare(canvas);
  const zoom = Math.max(0, Math.round(Math.log2((span * rate) / width)));
  const tileSeconds = (project.layout.columns * 2 ** zoom) / rate;
  const x = (index) => Math.round(((index * tileSeconds - start) / span) * width);
  const top = Math.round(height * waveShare);
  let isWhole = true;
  for (let index = Math.floor(start / tileSeconds); index * tileSeconds < Math.min(start + span, duration_s); index++) {
    const tile = find(track, zoom, index);
    isWhole &&= tile?.count === project.layout.columns;
    if (!tile) continue;
    const [left, wide] = [x(index), x(index + 1) - x(index)];
    drawWave(pen, tile, left, wide, top);
    pen.drawImage(tile.picture, tile.first, 0, tile.count, project.layout.rows, left, top, wide, height - top);
  }
  drawFrequencies(pen, top, height - top);
  canvas.ariaBusy = !isWhole;
}
