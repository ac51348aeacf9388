// Parts of a page that arrive later: endless scroll, filtering while typing, and live status.

import { button, toast } from "./interaction.js";
import { showPending } from "./judging.js";
import { part, pause } from "./server.js";
import { shapeTiles } from "./shapes.js";

const loads = new WeakMap();
const nearing = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => loadMore(entry.target)),
  { rootMargin: "900px" },
);

/** Set up what is new under an element. */
export function prepare(root) {
  shapeTiles(root);
  showPending();
  for (const marker of root.querySelectorAll("[data-more]")) nearing.observe(marker);
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const isToday = moment.toDateString() === new Date().toDateString();
    time.textContent = (isToday ? "today, " : "") + moment.toLocaleString([], isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
    time.title = moment.toLocaleString();
  }
}

export function loadMore(marker) {
  if (!loads.has(marker)) loads.set(marker, load(marker));
  return loads.get(marker);
}

async function load(marker) {
  nearing.unobserve(marker);
  try {
    const content = await part(marker.dataset.more);
    const list = marker.parentElement;
    if (!list) return; // A filter has replaced the list meanwhile.
    // An approximate ranking may repeat an image on its next page.
    for (const tile of content.querySelectorAll(".tile")) {
      if (list.querySelector(`.tile[data-image="${tile.dataset.image}"]`)) tile.remove();
    }
    marker.replaceWith(content);
    prepare(list);
  } catch (error) {
    delete marker.dataset.more;
    marker.replaceChildren(error.message);
    if (!(error.status < 500)) marker.append(button("Try again", () => location.reload()));
  }
}

export function filterWhileTyping(form, list) {
  let latest;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", async () => {
    latest?.abort();
    latest = new AbortController();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    try {
      list.replaceChildren(await part(`${form.dataset.filter}?${query}`, latest.signal));
      prepare(list);
      history.replaceState(null, "", `?${query}`);
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message);
    }
  });
}

export async function keepFresh(box) {
  const notice = Object.assign(document.createElement("p"), { className: "notice", role: "alert", hidden: true });
  box.before(notice);
  for (let shown; ; ) {
    await pause(box.querySelector("[data-running]") || !notice.hidden ? 1000 : 5000);
    if (document.hidden) continue;
    try {
      const content = await part(box.dataset.refresh);
      notice.hidden = true;
      if (content.isEqualNode(shown) || box.querySelector(":focus-visible")) continue;
      shown = content.cloneNode(true);
      box.replaceChildren(content);
      prepare(box);
    } catch (error) {
      notice.textContent = `This may be out of date. ${error.message}`;
      notice.hidden = false;
    }
  }
}
