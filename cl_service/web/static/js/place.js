// The place in an endless list, kept in the address as `#at=` and the number of its first item in view.

const list = document.querySelector("main [data-more]")?.parentElement;
// Answered suggestions are not listed again, so they do not count.
const items = () => [...list.querySelectorAll(":scope > :not(.more, .filler, .divider, .tally, .suggestion:not([data-verdict=null]))")];
let timer;

function note() {
  clearTimeout(timer);
  const top = document.querySelector(".bar").offsetHeight;
  const place = items().findIndex((item) => {
    const box = item.getBoundingClientRect();
    return (box.top + box.bottom) / 2 > top;
  });
  history.scrollRestoration = place > 0 ? "manual" : "auto";
  const hash = place > 0 ? `#at=${place + 1}` : "";
  if (hash !== location.hash) history.replaceState(null, "", location.pathname + location.search + hash);
}

/** Load as much as it takes to go back to the place in the address, and follow it from then on. */
export async function keepPlace(loadMore) {
  if (!list) return;
  const wanted = Number(location.hash.match(/^#at=(\d+)$/)?.[1] ?? 0);
  if (wanted) {
    // A screenful past it, or it could not come to the top.
    for (let marker; items().length < wanted + 24 && (marker = list.querySelector("[data-more]")); ) await loadMore(marker);
    (items()[wanted - 1] ?? items().at(-1))?.scrollIntoView();
  }
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(note, 100);
  });
  addEventListener("click", (event) => event.target.closest("a") && note(), { capture: true });
}
