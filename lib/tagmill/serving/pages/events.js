// The event-tagging page: the list of events, and a photo of one with what the event offers to it.

import { get } from "./api.js";
import { address, go, h, notice, rove, settleAddress, some, text, withCode } from "./dom.js";
import { eventPanels, relatedPanel } from "./event-panels.js";
import { Draft, postPanel, tagPanel } from "./tagging.js";

export async function eventPage({ name, id }, lake, left) {
  if (!name) return eventList(await get("events"));
  const event = await get("event", { name, id }).catch((error) => ([400, 404].includes(error.status) ? error : Promise.reject(error)));
  if (event instanceof Error) return eventList(await get("events"), name, event.message);
  const title = [
    h("div.title", {}, h("h2", {}, text(`#${event.name}`)),
      h("span.note", {}, event.place ? `${event.place} of ${some(event.posts, "post")}` : ""),
      h("a", { href: address("/upload", { event: event.name }) }, "Tag a new photo"),
      h("a", { href: "/events" }, "All events")),
    event.title && h("p.said", { id: "headline" }, text(event.title)),
  ];
  if (!event.post_id) {
    const none = notice("No post belongs to this event", "An event's posts are those that have it as a subject or a tag.");
    return [title, none, eventPanels(event)];
  }
  settleAddress(address("/events", { name: event.name, id: event.post_id }), left);
  const draft = await Draft.open({ id: event.post_id }, left);
  return [title, h("div.halves", {},
    h("div", {}, postPanel(draft, address("/events", { name: event.name, id: event.next }), "Next"), relatedPanel(event, draft, lake)),
    h("div", {}, tagPanel(draft, lake, event.name), eventPanels(event, draft)))];
}

function eventList({ events, subjects, tags }, typed, fault) {
  const box = h("input", {
    "aria-label": "An event's tag", placeholder: "Open any tag or subject as an event…", required: true,
    value: typed, "data-box": true, "data-start": !events.length || Boolean(fault),
  });
  const open = (event) => (event.preventDefault(), go(address("/events", { name: box.value })));
  const tile = ({ name, title, tags = [], posts }) => h("a.tile.stop", { href: address("/events", { name }) },
    h("b", {}, text(`#${name}`)), h("small", {}, text(posts ? some(posts, "post") : title ?? tags.join(" · "))));
  const chip = (name) => h("a.chip.topic.stop", { href: address("/events", { name }) }, text(`#${name}`));
  return [
    h("section", {},
      h("h2", {}, "Events"),
      events.length > 0 && rove(h("div.tiles", { "data-start": !fault }, events.map(tile))),
      h("form.bar", { onsubmit: open }, box, h("button", {}, "Open")),
      fault && h("p.note.fault", { role: "alert" }, withCode(fault))),
    subjects.length > 0 && h("section", {}, h("h2", {}, "Subjects"), rove(h("div.tiles", {}, subjects.map(tile)))),
    tags.length > 0 && h("section", { id: "common" }, h("h2", {}, "Common tags"), rove(h("div.chips", {}, tags.map(chip)))),
  ];
}
