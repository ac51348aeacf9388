// Clicks, keys and messages.

let toastTimer;

export function button(words, action) {
  return Object.assign(document.createElement("button"), { type: "button", textContent: words, onclick: action });
}

/** Show a message for a while, perhaps with a button beside it. */
export function toast(...content) {
  const box = document.querySelector(".toast");
  box.replaceChildren(...content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.replaceChildren(), 7000);
}

/** Go to another page, or load this one again. It never returns, so its control stays busy. */
export function leave(url) {
  if (url) location.assign(url);
  else location.reload();
  return new Promise((resolve) => addEventListener("pageshow", resolve));
}

/** Run an action once at a time for a control, and show what goes wrong. */
export async function busyWith(control, action) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    toast(error.message);
  } finally {
    control.ariaBusy = null;
  }
}

/** Handle clicks on all elements that fit a selector, those yet to be loaded too. */
export function onClick(selector, action) {
  document.addEventListener("click", (event) => {
    const control = event.target.closest(selector);
    if (control) busyWith(control, () => action(control, event));
  });
}

/** Handle forms that fit a selector, likewise. */
export function onSubmit(selector, action) {
  document.addEventListener("submit", (event) => {
    if (!event.target.matches(selector)) return;
    event.preventDefault();
    busyWith(event.target, () => action(event.target, event.submitter));
  });
}

/** Open a dialog as it was at first, without its last error or the button that came with that. */
export function open(dialog) {
  dialog.querySelector("form").reset();
  complain(dialog, "");
  dialog.showModal();
}

/** Show an error inside a dialog, since a toast would lie behind it. */
export function complain(dialog, message, hasWayOut = false) {
  dialog.querySelector(".bad").textContent = message;
  dialog.querySelector("[data-way-out]")?.toggleAttribute("hidden", !hasWayOut);
}

/** A key's action that holding the key down does not repeat. */
export const once = (action) => (event) => event.repeat || action(event);

/** Handle plain keys, by their lower-case names. An action returns false to leave a key alone. */
export function onKeys(actions) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input:not([type=checkbox]), select, dialog")) return;
    const action = actions[event.key.toLowerCase()];
    if (action && action(event) !== false) event.preventDefault();
  });
}

/** Let the arrow keys move the focus among the elements that `cells()` gives. */
export function moveWithArrows(cells) {
  const move = (choose) => () => {
    const all = cells();
    const current = all.find((cell) => cell.contains(document.activeElement));
    if (!current && choose.vertical) return false; // Those keys scroll the page.
    (current ? choose(all, current) : all.find(isInView))?.focus();
    return all.length > 0;
  };
  const along = (step) => (all, current) => all[all.indexOf(current) + step];
  const across = (sign) => Object.assign((all, current) => nearest(all, current, sign), { vertical: true });
  onKeys({ arrowleft: move(along(-1)), arrowright: move(along(1)), arrowup: move(across(-1)), arrowdown: move(across(1)) });
}

export function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  const middle = (top + bottom) / 2;
  return middle > document.querySelector(".bar").offsetHeight && middle < innerHeight;
}

/** The closest cell in a row below (1) or above (-1). */
function nearest(cells, current, sign) {
  const from = current.getBoundingClientRect();
  const offsets = cells.map((cell) => {
    const to = cell.getBoundingClientRect();
    return { cell, down: sign * (to.top - from.top), aside: Math.abs(to.left - from.left) };
  });
  const beyond = offsets.filter(({ down }) => down > 4);
  return beyond.sort((a, b) => a.down + a.aside / 10 - (b.down + b.aside / 10))[0]?.cell;
}
