// A round's grid of images, and the marks on them. An image without a mark counts as no, provided
// that it has been on the screen.

import { pause, pictureOf } from "./server.js";

export const VERDICTS = { yes: true, no: false, skip: null };
// A round without a mark is not sent sooner than this: that would be the last one's second click.
const GLANCE = 700;
const grid = document.querySelector("#questions");
const next = document.querySelector("#next");
const images = new WeakMap();
const viewed = new WeakSet();
const viewing = new IntersectionObserver(
  (entries) => {
    for (const { target, intersectionRatio } of entries) if (intersectionRatio >= 0.5) viewed.add(target);
    count();
  },
  { threshold: 0.5 },
);
let glance;

export const cells = () => [...grid.querySelectorAll(".question")];
export const picks = () => [...grid.querySelectorAll(".pick")];
export const markFor = (verdict) => Object.keys(VERDICTS).find((word) => VERDICTS[word] === verdict);
export const marked = () => verdictsOf(cells().filter((cell) => cell.dataset.mark));
export const verdicts = () => verdictsOf(cells().filter((cell) => cell.dataset.mark || wasSeen(cell)));
/** The images with their marks, as `show` takes them. */
export const shown = () => cells().map((cell) => ({ ...images.get(cell), mark: cell.dataset.mark }));

const wasSeen = (cell) => viewed.has(cell) && cell.querySelector("img").naturalWidth;
const verdictOf = ({ dataset }) => (dataset.mark ? VERDICTS[dataset.mark] : false);
const verdictsOf = (some) => Object.fromEntries(some.map((cell) => [cell.dataset.image, verdictOf(cell)]));

/** Fetch a round's pictures, so that it appears whole. */
export function preload(coming) {
  const loads = coming.map((image) => Object.assign(new Image(), { src: pictureOf(image) }).decode());
  return Promise.race([Promise.allSettled(loads), pause(1500)]);
}

export function show(coming) {
  const end = Object.assign(document.createElement("p"), { className: "more", textContent: "Nothing is left to judge." });
  grid.replaceChildren(...(coming.length ? coming.map(cellFor) : [end]));
  viewing.disconnect();
  for (const cell of cells()) viewing.observe(cell);
  clearTimeout(glance);
  glance = setTimeout(() => {
    glance = null;
    count();
  }, GLANCE);
  count();
  picks()[0]?.focus({ preventScroll: true });
}

export function mark(cell, word) {
  cell.dataset.mark = word;
  cell.querySelector(".pick").ariaPressed = word === "yes";
  cell.querySelector(".unsure").ariaPressed = word === "skip";
  cell.dispatchEvent(new Event("mark", { bubbles: true }));
}

export function markAll() {
  const word = cells().every((cell) => cell.dataset.mark === "yes") ? "" : "yes";
  for (const cell of cells()) mark(cell, word);
}

export function markAndMoveOn(word) {
  const cell = document.activeElement.closest(".question") ?? cells()[0];
  if (!cell) return;
  mark(cell, word);
  (cell.nextElementSibling ?? cell).querySelector(".pick").focus();
}

function cellFor(image) {
  const cell = document.querySelector("#question").content.firstElementChild.cloneNode(true);
  const toggle = (word) => (event) => event.detail > 1 || mark(cell, cell.dataset.mark === word ? "" : word);
  const name = image.caption ?? image.key;
  images.set(cell, image);
  cell.dataset.image = image.image_id;
  Object.assign(cell.querySelector("img"), { src: pictureOf(image), onload: count });
  Object.assign(cell.querySelector(".pick"), { ariaLabel: name, title: name, onclick: toggle("yes") });
  cell.querySelector(".unsure").onclick = toggle("skip");
  mark(cell, image.mark ?? "");
  return cell;
}

function count() {
  const all = Object.values(verdicts());
  const number = (verdict) => all.filter((one) => one === verdict).length;
  document.querySelector("#tally").textContent = all.length ? `${number(true)} yes, ${number(false)} no` : "";
  next.disabled = !all.length || (Boolean(glance) && !Object.keys(marked()).length);
}

grid.addEventListener("mark", count);
