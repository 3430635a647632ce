"use strict";
// Draws the data of page.py. Whatever a user wrote is set as text, and never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const canvas = byId("canvas"), scroller = byId("scroller"), pen = canvas.getContext("2d");

const LEFT = 64, RIGHT = 12, AXIS = 24, HEADING = 22, ROW = 40, BAR = 22, WAIT_BAR = 5;
const MOST_ARROWS = 400, FEWEST_CYCLES = 8, DRAG = 4;
const INK = "#1f2328", FAINT = "#59636e", GRID = "#e4e8ec", WAIT = "#b6bec7", PATH = "#cf222e";

const count = (number) => Math.round(number).toLocaleString("en-US");
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const sources = data.sources.map(([name, file, line, column]) => (
  { name, file, line, column, label: name.slice(name.lastIndexOf(".") + 1) }
));
const tracks = [];
let total = 1, sheetHeight = AXIS;
for (const { core, pipe, colour, ops, waits } of data.tracks) {
  const isFirst = core !== tracks.at(-1)?.core;
  sheetHeight += isFirst ? HEADING : 0;
  tracks.push({
    core, pipe, colour, isFirst, top: sheetHeight,
    ops: bars(ops, ([start, free, end, source, isCritical]) => (
      { start, free, end, source: sources[source], isCritical })),
    waits: bars(waits, ([start, end, source]) => ({ start, end, source: sources[source] })),
  });
  sheetHeight += ROW;
}

// The view: the cycles at its edges, its size in pixels, and the line whose bars stand out.
let from = 0, to = total, width = 0, height = 0, chosen = null, hovered = null;
const plotWidth = () => Math.max(1, width - LEFT - RIGHT);
const xOf = (time) => LEFT + (time - from) * plotWidth() / (to - from);
const timeAt = (x) => from + (x - LEFT) * (to - from) / plotWidth();
const topOf = (track) => track.top - scroller.scrollTop + 4;
const isChosen = (source) => source.file === chosen.file && source.line === chosen.line;

// Each bar gets the latest end so far, which unlike its own end can be bisected.
function bars(rows, make) {
  let reach = 0;
  const all = rows.map(make).sort((first, second) => first.start - second.start);
  for (const bar of all) bar.reach = reach = Math.max(reach, bar.end);
  total = Math.max(total, reach);
  return all;
}

function firstWhere(all, holds) {
  let low = 0, high = all.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(all[middle])) high = middle; else low = middle + 1;
  }
  return low;
}

function between(all, start, end) {
  return all.slice(firstWhere(all, (bar) => bar.reach >= start), firstWhere(all, (bar) => bar.start > end));
}

// The timeline

function draw() {
  const scale = window.devicePixelRatio;
  pen.setTransform(scale, 0, 0, scale, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const visible = tracks.filter((track) => topOf(track) > -ROW && topOf(track) < height + HEADING);
  const ticks = ticksInView();
  pen.fillStyle = GRID;
  for (const time of ticks) pen.fillRect(Math.round(xOf(time)), AXIS, 1, height);

  pen.save();
  pen.beginPath();
  pen.rect(LEFT, AXIS, plotWidth() + 1, height);
  pen.clip();
  visible.forEach(drawTrack);
  const areTooMany = byId("show-arrows").checked && drawArrows();
  if (hovered) {
    const [left, right] = edges(hovered.bar.start, hovered.bar.end);
    pen.strokeStyle = INK;
    pen.strokeRect(left, hovered.y(), Math.max(1, right - left), hovered.height);
  }
  pen.restore();

  visible.forEach(drawNames);
  pen.clearRect(0, 0, width, AXIS);
  pen.fillStyle = FAINT;
  pen.textAlign = "center";
  for (const time of ticks) {
    const half = pen.measureText(count(time)).width / 2;
    pen.fillText(count(time), Math.min(xOf(time), width - half), AXIS / 2);
  }
  const hint = areTooMany ? ". Zoom in for arrows." : "";
  byId("range").textContent = `Modelled cycles ${count(from)} to ${count(to)}${hint}`;
}

function ticksInView() {
  const least = Math.max(1, (to - from) * 90 / plotWidth());
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least), ticks = [];
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) ticks.push(time);
  return ticks;
}

function drawNames(track) {
  pen.fillStyle = FAINT;
  pen.textAlign = "left";
  if (track.isFirst) pen.fillText(track.core, 12, topOf(track) - HEADING / 2 - 2);
  pen.fillStyle = INK;
  pen.textAlign = "right";
  pen.fillText(track.pipe, LEFT - 8, topOf(track) + BAR / 2);
}

// A canvas loses precision far outside its own area.
function edges(start, end) {
  return [start, end].map((time) => clamp(xOf(time), LEFT - 2, width + 2));
}

function drawTrack(track) {
  const top = topOf(track), ops = between(track.ops, from, to), waits = between(track.waits, from, to);
  const isSparse = ops.length < plotWidth() / 3;
  const stands = (bar) => !chosen || isChosen(bar.source);
  const whole = (bar) => bar.end, held = (bar) => bar.free;
  fill(ops, whole, top, BAR, track.colour, chosen ? 0.15 : 0.4, isSparse);
  if (chosen) fill(ops.filter(stands), whole, top, BAR, track.colour, 0.4, isSparse);
  fill(ops.filter(stands), held, top, BAR, track.colour, 1, isSparse);
  fill(waits, whole, top + BAR + 2, WAIT_BAR, WAIT, chosen ? 0.35 : 1, isSparse);
  if (chosen) fill(waits.filter(stands), whole, top + BAR + 2, WAIT_BAR, INK, 1, isSparse);
  if (byId("show-path").checked) {
    fill(ops.filter((bar) => bar.isCritical), whole, top - 3, 3, PATH, 1, isSparse);
  }
  if (!isSparse) return;
  pen.textAlign = "left";
  ops.forEach((bar, place) => {
    const [left, right] = edges(bar.start, Math.min(bar.end, ops[place + 1]?.start ?? Infinity));
    const x = Math.max(left, LEFT) + 3, { label, line } = bar.source;
    pen.fillStyle = "white";
    pen.fillRect(left - 0.5, top, right - left > 2 ? 1 : 0, BAR);
    pen.fillStyle = stands(bar) ? INK : WAIT;
    const texts = line ? [`${label} :${line}`, label] : [label];
    const text = texts.find((each) => x + pen.measureText(each).width < right);
    if (text) pen.fillText(text, x, top + BAR / 2);
  });
}

// Bars that are too many to tell apart shade each column of pixels by the share that they cover.
function fill(all, endOf, top, thickness, colour, alpha, isSparse) {
  const cover = new Float32Array(isSparse ? 0 : Math.ceil(width) + 4);
  let reached = -Infinity;
  pen.fillStyle = colour;
  pen.globalAlpha = alpha;
  for (const bar of all) {
    if (endOf(bar) <= reached) continue;
    const [left, right] = edges(Math.max(bar.start, reached), reached = endOf(bar));
    if (isSparse) {
      pen.fillRect(left, top, Math.max(right - left, 1), thickness);
      continue;
    }
    for (let x = Math.floor(left); x < right; x++) cover[x] += Math.min(right, x + 1) - Math.max(left, x);
  }
  cover.forEach((share, x) => {
    pen.globalAlpha = alpha * clamp(share, 0.15, 1);
    if (share > 0) pen.fillRect(x, top, 1, thickness);
  });
  pen.globalAlpha = 1;
}

// Returns whether they are too many to draw.
function drawArrows() {
  const isOnScreen = (row) => topOf(tracks[row]) > 0 && topOf(tracks[row]) < height;
  const arrows = data.arrows.filter(([sender, sent, receiver, received]) => (
    received >= from && sent <= to && (sent >= from || received <= to)
    && (isOnScreen(sender) || isOnScreen(receiver))));
  if (arrows.length > MOST_ARROWS) return true;
  pen.fillStyle = pen.strokeStyle = INK;
  for (const [sender, sent, receiver, received] of arrows) {
    const isDown = receiver > sender, x1 = xOf(sent), x2 = xOf(received);
    const y1 = topOf(tracks[sender]) + (isDown ? BAR : 0);
    const y2 = topOf(tracks[receiver]) + (isDown ? 0 : BAR);
    const angle = Math.atan2(y2 - y1, x2 - x1);
    // A flag that was up long before its wait has delayed nothing.
    pen.globalAlpha = blocks(tracks[receiver], sent, received) ? 0.7 : 0.15;
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.lineTo(x2, y2);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x2, y2);
    for (const turn of [-0.45, 0.45]) pen.lineTo(x2 - 6 * Math.cos(angle + turn), y2 - 6 * Math.sin(angle + turn));
    pen.fill();
  }
  pen.globalAlpha = 1;
  return false;
}

function blocks(track, sent, received) {
  return track.waits[firstWhere(track.waits, (bar) => bar.reach >= received)]?.start <= sent;
}

let isDue = false;
function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => { isDue = false; draw(); });
}

function show(start, span) {
  span = clamp(span, Math.min(FEWEST_CYCLES, total), total);
  from = clamp(start, 0, total - span);
  to = from + span;
  hover(null);
}

function zoom(factor, pivot = (from + to) / 2) {
  const span = clamp((to - from) / factor, Math.min(FEWEST_CYCLES, total), total);
  show(pivot - (pivot - from) * span / (to - from), span);
}

const pan = (pixels) => show(from + pixels * (to - from) / plotWidth(), to - from);

function barAt({ offsetX: x, offsetY: y }) {
  const track = tracks.find((each) => y >= topOf(each) - 4 && y < topOf(each) - 4 + ROW);
  if (!track || x < LEFT || y < AXIS) return null;
  const isWait = y > topOf(track) + BAR, all = isWait ? track.waits : track.ops;
  const near = (pixels) => between(all, timeAt(x - pixels), timeAt(x + pixels))
    .findLast((bar) => bar.end >= timeAt(x - pixels));
  const bar = near(0) ?? near(2), offset = isWait ? BAR + 2 : 0;
  return bar ? { bar, track, y: () => topOf(track) + offset, height: isWait ? WAIT_BAR : BAR } : null;
}

function hover(found, event) {
  const tip = byId("tip");
  hovered = found;
  tip.hidden = !found;
  redraw();
  if (!found) return;
  const { bar: { start, free, end, source, isCritical }, track } = found;
  tip.textContent = [
    `${source.name} on ${track.pipe} of ${track.core}`,
    source.file !== null && `${source.file}:${source.line}:${source.column}`,
    `modelled cycles ${count(start)} to ${count(end)}`,
    free === undefined ? `holds the pipe for ${count(end - start)}`
      : `holds the pipe for ${count(free - start)}, with a latency of ${count(end - free)}`,
    isCritical && "on the critical path",
  ].filter(Boolean).join("\n");
  tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth)}px`;
  tip.style.top = `${clamp(event.clientY + 16, 0, innerHeight - tip.offsetHeight)}px`;
}

let press = null;
canvas.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  press = { x: event.clientX, y: event.clientY, isDrag: false };
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  if (!press) return hover(barAt(event), event);
  const dx = press.x - event.clientX, dy = press.y - event.clientY;
  if (!press.isDrag && Math.hypot(dx, dy) < DRAG) return;
  press = { x: event.clientX, y: event.clientY, isDrag: true };
  scroller.scrollTop += dy;
  pan(dx);
});
canvas.addEventListener("pointerup", (event) => {
  if (press && !press.isDrag) choose(barAt(event)?.bar.source ?? null, true);
  press = null;
});
canvas.addEventListener("pointercancel", () => { press = null; });
canvas.addEventListener("pointerleave", () => hover(null));
canvas.addEventListener("wheel", (event) => {
  if (event.offsetX < LEFT) return; // Over the names, it scrolls through the cores.
  event.preventDefault();
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    pan(unit * (event.deltaX || event.deltaY));
  } else {
    zoom(Math.exp(-unit * event.deltaY / 300), timeAt(event.offsetX));
  }
}, { passive: false });

const actions = {
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(0.5),
  "0": () => show(0, total),
  ArrowLeft: () => pan(-plotWidth() / 5),
  ArrowRight: () => pan(plotWidth() / 5),
  Escape: () => choose(null),
};
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === byId("file")) return;
  actions[event.key]?.();
});
byId("zoom-in").addEventListener("click", actions["+"]);
byId("zoom-out").addEventListener("click", actions["-"]);
byId("fit").addEventListener("click", actions["0"]);
byId("show-arrows").addEventListener("change", redraw);
byId("show-path").addEventListener("change", redraw);
scroller.addEventListener("scroll", () => hover(null));

function resize() {
  ({ clientWidth: width, clientHeight: height } = scroller);
  byId("sheet").style.height = `${Math.max(sheetHeight, height)}px`;
  canvas.width = Math.round(width * window.devicePixelRatio);
  canvas.height = Math.round(height * window.devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  draw();
}

// The source

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

let shownFile = null;
function showFile(place) {
  const [file, text] = data.files[place], code = byId("code");
  if (file === shownFile) return;
  shownFile = file;
  byId("file").selectedIndex = place;
  code.replaceChildren();
  text.replace(/\n$/, "").split(/\r?\n/).forEach((line, index) => {
    const row = add(code, "div", "", "line");
    for (const cell of ["", index + 1, line]) add(row, "span", cell);
  });
  for (const source of sources.filter((each) => each.file === file)) {
    const row = code.children[source.line - 1];
    if (!row) continue;
    row.classList.add("ran");
    row.onclick = () => choose(chosen && isChosen(source) ? null : source);
  }
  // The busiest pipe of a line comes first, and gets the cell.
  for (const [, line, pipe, share, colour] of data.busy.filter(([each]) => each === file)) {
    const cell = code.children[line - 1]?.firstChild, percent = 100 * share;
    if (!cell) continue;
    cell.title += `${pipe} is busy with this line for ${percent.toFixed(1)}% of the time\n`;
    if (cell.textContent) continue;
    cell.textContent = pipe.padEnd(4) + `${percent.toFixed(1)}%`.padStart(6);
    cell.style.background = `linear-gradient(to right, ${colour} ${percent}%, transparent 0)`;
  }
}

function reveal({ file, line }) {
  const place = data.files.findIndex(([name]) => name === file), code = byId("code");
  if (place < 0) return;
  showFile(place);
  const row = code.children[line - 1];
  if (row) code.scrollTop = row.offsetTop - code.clientHeight / 2;
}

function choose(source, scrolls = false) {
  chosen = source;
  if (source && scrolls) reveal(source);
  byId("code").querySelector(".chosen")?.classList.remove("chosen");
  if (source && source.file === shownFile) byId("code").children[source.line - 1]?.classList.add("chosen");
  redraw();
}

// The profile

document.title = byId("title").textContent = data.title;
byId("limit").textContent = data.limit ? `Limited by ${data.limit}` : "";
byId("notes").textContent = data.notes.join(" ");
byId("help").hidden = !data.advice.length;
for (const advice of data.advice) {
  const row = add(byId("advice"), "tr");
  add(row, "td", `${advice.gain.toFixed(2)}x`, "number");
  add(row, "td", `${count(advice.cycles)} cycles`, "number");
  const cell = add(row, "td", advice.message);
  for (const source of advice.sources.map((place) => sources[place])) {
    const link = add(cell, "button", source.line ? `${source.label} :${source.line}` : source.label);
    link.addEventListener("click", () => choose(source, true));
  }
}
for (const [name] of data.files) add(byId("file"), "option", name);
byId("file").addEventListener("change", (event) => {
  showFile(event.target.selectedIndex);
  choose(chosen);
});
if (data.files.length) {
  showFile(0);
  if (data.busy.length) reveal({ file: data.busy[0][0], line: data.busy[0][1] });
} else {
  add(byId("code"), "p", "There is no source to show.");
}
resize();
const critical = tracks.findLast((track) => track.ops.some((bar) => bar.isCritical));
if (critical && critical.top + ROW > height) {
  const block = (track) => track.core.split(" ")[1];
  scroller.scrollTop = tracks.find((track) => block(track) === block(critical)).top - AXIS - HEADING;
}
new ResizeObserver(resize).observe(scroller);
