"use strict";
// Users' words reach the page only through textContent and attributes, never as markup.

const WORDS_SHOWN = 12;
const WORDS_RANKED = 5;
const byId = (id) => document.getElementById(id);
const { models, labels } = JSON.parse(byId("data").textContent);
const ruler = document.createElement("canvas").getContext("2d");
const percent = (share) => `${(100 * share).toFixed(share < 0.001 ? 2 : 1)}%`;
let chosen;

function draw(parent, name, attributes, text = "") {
  const shape = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) shape.setAttribute(key, value);
  shape.textContent = text;
  return parent.appendChild(shape);
}

function widthInEms(word) {
  ruler.font = "600 100px system-ui, sans-serif";
  return ruler.measureText(word).width / 100;
}

// Each word, the heaviest first, takes the first free place on a spiral out from the middle.
function drawCloud(svg, words) {
  const { width, height } = svg.getBoundingClientRect();
  // The area that the words would cover if the heaviest were one pixel high.
  const ink = words.reduce((sum, [word, weight]) => sum + (widthInEms(word) * weight) / words[0][1], 0);
  const largest = Math.min(height / 4, Math.sqrt((0.45 * width * height) / ink));
  const placed = [];
  svg.replaceChildren();
  svg.setAttribute("viewBox", `${-width / 2} ${-height / 2} ${width} ${height}`);
  for (const [word, weight] of words) {
    const ems = widthInEms(word);
    const size = Math.min(Math.max(largest * Math.sqrt(weight / words[0][1]), 11), (0.9 * width) / ems);
    const [w, h] = [(ems * size) / 2 + 3, 0.56 * size];
    for (let turn = 0; turn < 250; turn += 0.1) {
      const [x, y] = [(turn * Math.cos(turn) * width) / 500, (turn * Math.sin(turn) * height) / 500];
      if (Math.abs(x) + w > width / 2 || Math.abs(y) + h > height / 2) continue;
      if (placed.some((it) => Math.abs(it.x - x) < it.w + w && Math.abs(it.y - y) < it.h + h)) continue;
      placed.push({ x, y, w, h });
      draw(svg, "text", { x, y, "font-size": size }, word);
      break;
    }
  }
}

// Relevance as in LDAvis: λ log p(word | topic) + (1 − λ) log (p(word | topic) / p(word)).
function drawWords() {
  const lambda = byId("relevance").valueAsNumber;
  const relevance = ([, inTopic, overall]) => Math.log(inTopic) - (1 - lambda) * Math.log(overall);
  const words = [...chosen.words].sort((a, b) => relevance(b) - relevance(a)).slice(0, WORDS_SHOWN);
  const most = Math.max(...words.flatMap(([, ...weights]) => weights));
  const rows = words.map(([word, ...weights]) => {
    const row = byId("word-row").content.cloneNode(true);
    row.querySelector("bdi").textContent = word;
    row.querySelectorAll("rect").forEach((bar, i) => bar.setAttribute("width", `${(100 * weights[i]) / most}%`));
    row.querySelector("td:last-child").textContent = percent(weights[0]);
    return row;
  });
  byId("words").replaceChildren(...rows);
}

function choose(topic, bubble) {
  chosen = topic;
  for (const other of byId("map").children) {
    other.setAttribute("aria-checked", other === bubble);
    other.setAttribute("tabindex", other === bubble ? 0 : -1);
  }
  byId("topic-name").textContent = `Topic ${topic.id}: ${percent(topic.share)} of the posts`;
  drawCloud(byId("topic-cloud"), topic.words);
  drawWords();
}

function drawMap() {
  const { topics } = models[byId("model").selectedIndex];
  const map = byId("map");
  const named = new Set();
  map.replaceChildren();
  for (const topic of topics) {
    const [x, y, r] = topic.circle.map((length) => 1000 * length);
    const words = topic.words.map(([word]) => word);
    const bubble = draw(map, "g", { role: "radio" });
    draw(bubble, "title", {}, `Topic ${topic.id}: ${words.slice(0, 5).join(", ")}`);
    draw(bubble, "circle", { cx: x, cy: y, r });
    // One word can lead many topics, as a subject's does, so each takes its first that is still free.
    const name = words.find((word) => !named.has(word)) ?? words[0];
    const size = Math.min(40, (1.8 * r) / widthInEms(name));
    named.add(name);
    if (size >= 13) draw(bubble, "text", { x, y, "font-size": size }, name);
    else draw(bubble, "text", { x, y, "font-size": Math.min(r, 24) }, topic.id);
    bubble.addEventListener("click", () => choose(topic, bubble));
  }
  rank(topics, [...map.children]);
}

// Lists the topics, the largest first, and chooses that one.
function rank(topics, bubbles) {
  const order = [...topics.keys()].sort((a, b) => topics[b].share - topics[a].share);
  const rows = order.map((at) => {
    const row = byId("topic-row").content.cloneNode(true);
    row.querySelector("b").textContent = percent(topics[at].share);
    row.querySelector("bdi").textContent = topics[at].words.slice(0, WORDS_RANKED).map(([word]) => word).join(", ");
    row.querySelector("small").textContent = `Topic ${topics[at].id}`;
    row.querySelector("button").addEventListener("click", () => {
      choose(topics[at], bubbles[at]);
      byId("topic-name").scrollIntoView({ block: "nearest" });
    });
    return row;
  });
  byId("ranking").replaceChildren(...rows);
  choose(topics[order[0]], bubbles[order[0]]);
}

function enlarge(thumbnail) {
  const dialog = byId("enlarged");
  dialog.querySelector("img")?.remove();
  dialog.prepend(Object.assign(new Image(), { src: thumbnail.src, alt: "" }));
  dialog.querySelector("p").textContent = thumbnail.alt;
  dialog.showModal();
}

function stepByArrow(event) {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const bubbles = [...byId("map").children];
  const next = bubbles.at((bubbles.indexOf(event.target) + step) % bubbles.length);
  next.dispatchEvent(new Event("click"));
  next.focus();
}

if (labels.length) drawCloud(byId("label-cloud"), labels.map(({ name, amount }) => [name, amount]));
for (const svg of document.querySelectorAll("svg[data-words]")) drawCloud(svg, JSON.parse(svg.dataset.words));
for (const thumbnail of document.querySelectorAll("main img")) {
  Object.assign(thumbnail, { tabIndex: 0, role: "button" });
  thumbnail.addEventListener("click", () => enlarge(thumbnail));
  thumbnail.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault(); // or the same key would press Close
    enlarge(thumbnail);
  });
}
// A click beside the dialog has it as its target. One on the caption may select the post's id.
byId("enlarged").addEventListener("click", ({ target }) => target.matches("dialog, img") && byId("enlarged").close());
if (models.length) {
  byId("model").addEventListener("change", drawMap);
  byId("relevance").addEventListener("input", drawWords);
  byId("map").addEventListener("keydown", stepByArrow);
  drawMap();
}
