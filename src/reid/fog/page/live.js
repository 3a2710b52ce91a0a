"use strict";
// Names come from drones and data sets, so they reach the page only as text nodes.

const POLL_MS = 1000;
const MAP = { width: 640, height: 660, margin: 36, leastSpanM: 40, fadeS: 120, namedPeople: 20 };
const COLOURS = ["#1f63c4", "#d9730d", "#178a6b", "#8250c4", "#d1362f", "#1ba3c6", "#a68a0d", "#c43d8e"];

const byId = (id) => document.getElementById(id);
const cards = new Map();
const colours = new Map();
let isPaused = false;
let bounds = null;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number) => number.toLocaleString("en-US", { maximumFractionDigits: number < 10 ? 1 : 0 });
const milliseconds = (value) => (value === null ? "n/a" : `${count(value)} ms`);
const bits = (bytes) => (bytes < 125000 ? `${count(bytes / 125)} kbit/s` : `${count(bytes / 125000)} Mbit/s`);
const shortened = (name) => (name.length > 28 ? `\u2026${name.slice(-27)}` : name);

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.max(0, Math.round(seconds / size))} ${unit}`;
}

function colourOf(person) {
  if (!colours.has(person)) colours.set(person, COLOURS[colours.size % COLOURS.length]);
  return colours.get(person);
}

const ask = (path) =>
  fetch(path, { headers: { Authorization: `Bearer ${sessionStorage.token}` }, signal: AbortSignal.timeout(10000) });

function drawTiers({ edges, delays }) {
  const total = (field) => edges.filter((edge) => !edge.away).reduce((sum, edge) => sum + edge[field], 0);
  const figures = {
    drone_to_edge: bits(total("bytes_per_s")),
    edge: `${count(total("crops_per_s"))} crops/s`,
    edge_to_hub: bits(total("hub_bytes_per_s")),
    whole: milliseconds(delays.whole.p50_ms),
  };
  for (const [hop, figure] of Object.entries(figures)) {
    const { p50_ms, p99_ms } = delays[hop];
    byId(hop).querySelector("b").textContent = figure;
    byId(hop).querySelector("p").textContent = `delay p50 ${milliseconds(p50_ms)}, p99 ${milliseconds(p99_ms)}`;
  }
}

// The view moves only when something leaves it or it has become far too wide, so the map does not jump.
function fitBounds(points) {
  const axes = [0, 1].map((axis) => points.map((point) => point[axis]));
  const low = axes.map((it) => Math.min(...it));
  const high = axes.map((it) => Math.max(...it));
  const span = Math.max(high[0] - low[0], high[1] - low[1], MAP.leastSpanM);
  const holds = (axis) => Math.max(high[axis] - bounds.centre[axis], bounds.centre[axis] - low[axis]) <= bounds.span / 2;
  if (!bounds || !holds(0) || !holds(1) || bounds.span > 2 * span) {
    bounds = { centre: low.map((it, axis) => (it + high[axis]) / 2), span: 1.1 * span };
  }
  const scale = (MAP.height - 2 * MAP.margin) / bounds.span;
  return ([x, y]) => [MAP.width / 2 + (x - bounds.centre[0]) * scale, MAP.height / 2 - (y - bounds.centre[1]) * scale];
}

function grid(project) {
  const decade = 10 ** Math.floor(Math.log10(bounds.span / 8));
  const step = decade * [1, 2, 5, 10].find((it) => it * decade >= bounds.span / 8);
  const nodes = [];
  for (let line = -8; line <= 8; line++) {
    const metres = bounds.centre.map((it) => (Math.round(it / step) + line) * step);
    const [x, y] = project(metres);
    nodes.push(svg("path", { class: "rule", d: `M${x} 0V${MAP.height}M0 ${y}H${MAP.width}` }));
    if (x > 30 && x < MAP.width - 40) nodes.push(svg("text", { class: "tick", x: x + 3, y: MAP.height - 5 }, `x ${metres[0]}`));
    if (y < MAP.height - 20) nodes.push(svg("text", { class: "tick", x: 4, y: y - 3 }, `y ${metres[1]}`));
  }
  return nodes;
}

function labeller() {
  const placed = [];
  return (text, [x, y], fill) => {
    while (placed.some(([px, py]) => Math.abs(px - x) < 56 && Math.abs(py - y) < 13)) y += 13;
    placed.push([x, y]);
    const [shift, anchor] = x > MAP.width - 110 ? [-10, "end"] : [10, "start"];
    return svg("text", { class: "name", x: x + shift, y: y + 4, fill, "text-anchor": anchor }, shortened(text));
  };
}

function drawMap({ now, places, drones }) {
  const points = [...places.map((it) => [it.x_m, it.y_m]), ...drones.flatMap((it) => it.trail)];
  if (!points.length) {
    const middle = { class: "tick", x: MAP.width / 2, y: MAP.height / 2, "text-anchor": "middle" };
    return byId("map").replaceChildren(svg("text", middle, "No sighting has a position yet."));
  }
  const project = fitBounds(points);
  const [nodes, names, named, label] = [grid(project), [], new Set(), labeller()];
  const oldestFirst = [...places].reverse();
  for (const place of [...oldestFirst.filter((it) => !it.person), ...oldestFirst.filter((it) => it.person)]) {
    const [cx, cy] = project([place.x_m, place.y_m]);
    const look = place.person ? { class: "somebody", fill: colourOf(place.person) } : { class: "nobody" };
    const opacity = Math.max(0.25, 1 - (now - place.stored) / MAP.fadeS);
    nodes.push(svg("circle", { cx, cy, r: 4.5, opacity, ...look }, svg("title", {}, place.person ?? "no match")));
  }
  for (const drone of drones.filter((it) => it.trail.length)) {
    const trail = drone.trail.map(project);
    const [x1, y1] = trail[0];
    nodes.push(svg("polyline", { class: "trail", points: trail.join(" ") }));
    if (drone.target_x_m !== null) {
      const [x2, y2] = project([drone.target_x_m, drone.target_y_m]);
      nodes.push(svg("line", { class: "sight", x1, y1, x2, y2 }));
    }
    nodes.push(svg("path", { class: "drone", d: `M${x1} ${y1 - 8}l7 14h-14z` }));
    names.push(label(drone.name, trail[0], "#1c2430"));
  }
  for (const { person, x_m, y_m } of places) {
    if (!person || named.has(person) || named.size >= MAP.namedPeople) continue;
    named.add(person);
    names.push(label(person, project([x_m, y_m]), colourOf(person)));
  }
  byId("map").replaceChildren(...nodes, ...names);
}

// An <img> cannot send the token, so its bytes are fetched.
async function loadPicture(frame) {
  if (!frame.dataset.path || frame.dataset.state) return;
  frame.dataset.state = "loading";
  const response = await ask(frame.dataset.path).catch(() => null);
  if (!response?.ok) return delete frame.dataset.state;
  const image = html("img", { alt: frame.title, src: URL.createObjectURL(await response.blob()) });
  image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  frame.append(image);
}

function clothes({ upper_color, lower_color, lower_type, ...others }) {
  const colour = (name) => (name === "other" ? "" : name);
  const garments = [colour(upper_color) && `${upper_color} top`, colour(lower_color) && `${lower_color} ${lower_type ?? "below"}`];
  return [...garments, ...Object.keys(others).filter((name) => others[name] === true)].filter(Boolean).join(", ");
}

function newCard(match) {
  const picture = (title, path) => html("div", { class: "picture", title, "data-path": path });
  const view = [`${match.pixel_height} px`, match.distance_m !== null && `${count(match.distance_m)} m away`];
  const card = html(
    "div",
    { class: "match" },
    picture("The crop", match.has_picture ? `sightings/${match.number}/picture` : ""),
    picture("The gallery's crop", match.gallery_key ? `gallery/${encodeURIComponent(match.gallery_key)}` : ""),
    html(
      "div",
      { class: "words" },
      html("b", { title: match.person }, shortened(match.person)),
      html("small", {}, match.score?.toFixed(2) ?? ""),
      html("p", {}, `${shortened(match.drone)}, ${new Date(1000 * match.time).toLocaleTimeString("en-GB")}`),
      html("p", {}, view.filter(Boolean).join(", ")),
      html("p", {}, clothes(match.attributes)),
    ),
  );
  card.style.borderLeftColor = colourOf(match.person);
  return card;
}

function drawMatches({ matches }) {
  const shown = new Map(matches.map((it) => [`${it.number} ${it.stored}`, it]));
  for (const key of cards.keys()) if (!shown.has(key)) cards.delete(key);
  for (const [key, match] of shown) if (!cards.has(key)) cards.set(key, newCard(match));
  byId("matches").replaceChildren(...[...shown.keys()].map((key) => cards.get(key)));
  byId("matches").querySelectorAll(".picture").forEach(loadPicture);
  byId("no-matches").hidden = matches.length > 0;
}

function drawTables({ now, edges, drones, release }) {
  const row = (cells, isTrouble) => html("tr", { class: isTrouble ? "trouble" : "" }, ...cells.map((it) => html("td", {}, it)));
  const state = (edge) => (edge.away ? "away" : edge.trouble ?? (release && edge.release !== release.id ? "not on the release" : "ok"));
  const edgeCells = (it) => [it.name, it.model, ...[it.gallery, it.crops_per_s, it.queued, it.refused, it.unsent].map(count), state(it)];
  const altitude = (it) => (it.altitude_m === null ? "n/a" : `${count(it.altitude_m)} m`);
  const droneCells = (it) => [it.name, it.edge, altitude(it), count(it.crops), count(it.matches), `${duration(now - it.stored)} ago`];
  byId("edges").replaceChildren(...edges.map((it) => row(edgeCells(it), it.away || it.trouble)));
  byId("drones").replaceChildren(...drones.map((it) => row(droneCells(it))));
}

function draw(status) {
  const release = status.release ? `; release ${status.release.id.slice(0, 8)} of ${status.release.model}` : "";
  byId("summary").textContent = `${count(status.stored)} sightings, each kept for ${duration(status.keep_s)}${release}`;
  for (const part of [drawTiers, drawMap, drawMatches, drawTables]) part(status);
}

function show(isSignedIn, connection, isLost = false) {
  byId("sign-in").hidden = isSignedIn;
  byId("live").hidden = byId("pause").hidden = !isSignedIn;
  byId("connection").textContent = connection;
  byId("connection").classList.toggle("lost", isLost);
}

async function refresh() {
  if (!sessionStorage.token) return show(false, "");
  if (isPaused) return show(true, "paused");
  const response = await ask("status").catch(() => null);
  if (response?.status === 401) {
    sessionStorage.removeItem("token");
    byId("refused").textContent = "The hub refuses that token.";
    return show(false, "");
  }
  const status = response?.ok && (await response.json().catch(() => null));
  if (status) draw(status);
  show(true, status ? "live" : "The hub does not answer; trying again", !status);
}

function signIn(token) {
  sessionStorage.token = token.trim().replace(/[^!-~]/g, "?");
  byId("token").value = byId("refused").textContent = "";
}

async function poll() {
  await refresh().finally(() => setTimeout(poll, POLL_MS));
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn(byId("token").value);
  refresh();
};
byId("pause").onclick = () => {
  isPaused = !isPaused;
  byId("pause").textContent = isPaused ? "Resume" : "Pause";
  refresh();
};
// A fragment never leaves the browser, and this one does not stay in the address bar.
if (location.hash.startsWith("#token=")) {
  signIn(decodeURIComponent(location.hash.slice("#token=".length)));
  history.replaceState(null, "", location.pathname);
}
poll();
