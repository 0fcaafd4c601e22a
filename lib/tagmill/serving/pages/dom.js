// Elements are built from nodes and never from markup, so users' text stays text.

export function h(selector, attributes = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const text = (words) => h("bdi", {}, words);
export const number = (value) => value.toLocaleString("en");
export const some = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const asTag = (typed) => typed.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").replace(/^[# ]+/, "").trim();

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export function asBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export function go(url) {
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function notice(title, ...lines) {
  return h("section.notice", {}, h("h2", {}, title), lines.map((line) => h("p.note", {}, withCode(line))));
}

export const withCode = (line) => line.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));

/** The post's photo or, where it has none that can be read, its words. */
export function picture(post, size = "small") {
  const words = () => h("span.words", {}, text(post.text || post.tags.map((tag) => `#${tag}`).join(" ") || "No text"));
  if (!post.has_photo) return words();
  return h("img", {
    src: address("/photo", { id: post.post_id, size }),
    alt: `Post ${post.post_id}: ${post.tags.slice(0, 5).join(", ")}`,
    loading: size === "small" ? "lazy" : null,
    onerror: (event) => event.target.replaceWith(words()),
  });
}

export function postLink(post, href, ...caption) {
  return h("a.card.stop", { href }, h("span.frame", {}, picture(post)), h("span.caption", {}, caption));
}

/** Make the `.stop`s of a container one stop for Tab, with the arrow keys moving among them. */
export function rove(container) {
  const stops = () => [...container.querySelectorAll(".stop")];
  const settle = (current) => stops().forEach((stop) => (stop.tabIndex = stop === current ? 0 : -1));
  const keepOne = () => settle(container.querySelector('.stop[tabindex="0"]') ?? stops()[0]);
  keepOne();
  new MutationObserver(keepOne).observe(container, { childList: true, subtree: true });
  container.addEventListener("focusin", ({ target }) => target.matches(".stop") && settle(target));
  container.addEventListener("keydown", (event) => {
    const all = stops(), place = all.indexOf(event.target);
    if (place < 0 || event.altKey || event.metaKey || event.ctrlKey) return;
    const moves = {
      ArrowLeft: () => all[place - 1],
      ArrowRight: () => all[place + 1],
      ArrowUp: () => inNextRow(event.target, all.slice(0, place).reverse()),
      ArrowDown: () => inNextRow(event.target, all.slice(place + 1)),
      Home: () => all[0],
      End: () => all.at(-1),
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    moves[event.key]()?.focus();
  });
  return container;
}

function inNextRow(from, others) {
  const box = (element) => element.getBoundingClientRect(), start = box(from);
  const level = (one, other) => Math.abs(one.top - other.top) < 6;
  const first = others.find((other) => !level(box(other), start));
  const gap = (element) => Math.abs(box(element).left - start.left);
  return first && others.filter((other) => level(box(other), box(first))).sort((a, b) => gap(a) - gap(b))[0];
}

/** A grid that shows `first` and fetches more as its end comes into view. An answer has `posts` and `more`. */
export function endlessGrid(first, fetchFrom, draw) {
  const grid = rove(h("div.grid")), seen = new Set();
  const button = h("button.more", { onclick: load }, "Show more");
  const end = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && load(), { rootMargin: "300px" });
  let offset = 0, loading = false;
  function show({ posts, more }) {
    offset += posts.length;
    for (const post of posts) if (!seen.has(post.post_id) && seen.add(post.post_id)) grid.append(draw(post));
    button.hidden = !more;
    end.disconnect();
    if (more) end.observe(button);
  }
  async function load() {
    if (loading) return;
    loading = true;
    show(await fetchFrom(offset).finally(() => (loading = false)));
  }
  show(first);
  return [grid, button];
}

/** A list that holds still from a click in it until the pointer leaves it or a key is pressed.
 *  So the next click meets what was seen. It returns the function that asks for `draw` to be called. */
export function holdStill(list, draw) {
  let isHeld = false, isDue = false;
  function release() {
    isHeld = false;
    if (isDue) redraw();
  }
  function redraw() {
    isDue = isHeld;
    if (!isHeld) draw();
  }
  list.addEventListener("mousedown", () => {
    isHeld = true;
    addEventListener("keydown", release, { once: true, capture: true });
  });
  list.addEventListener("mouseleave", release);
  return redraw;
}

export const isTyping = ({ target }) => target.matches("input:not([type=checkbox]), select");

/** Build the page anew. */
export function reload() {
  history.replaceState(null, "");
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Give the page its full address, which is how Back, a reload and undo know it. */
export const settleAddress = (url, left) => left.aborted || history.replaceState(history.state, "", url);

let fading;
export function toast(message) {
  const box = fill(document.getElementById("toast"), withCode(message));
  clearTimeout(fading);
  fading = setTimeout(() => fill(box), 9000);
}
