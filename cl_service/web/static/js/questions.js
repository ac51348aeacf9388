// A round's grid of images, and the marks on them. An image without a mark counts as no.

import { pictureOf } from "./server.js";

const VERDICTS = { yes: true, no: false, skip: null, "": false };
const grid = document.querySelector("#questions");

export const cells = () => [...grid.querySelectorAll(".question")];
export const picks = () => [...grid.querySelectorAll(".pick")];
export const hasMarks = () => cells().some((cell) => cell.dataset.mark);
export const verdicts = () => Object.fromEntries(cells().map((cell) => [cell.dataset.image, VERDICTS[cell.dataset.mark]]));

/** Images that come back from an undo bring their marks, and there no verdict means a skip. */
export function show(images, undone) {
  const end = Object.assign(document.createElement("p"), { className: "more", textContent: "Nothing is left to judge." });
  grid.replaceChildren(...(images.length ? images.map((image) => cellFor(image, undone)) : [end]));
  count();
  picks()[0]?.focus({ preventScroll: true });
}

export function mark(cell, word) {
  cell.dataset.mark = word;
  cell.querySelector(".pick").ariaPressed = word === "yes";
  cell.querySelector(".unsure").ariaPressed = word === "skip";
  count();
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

function cellFor(image, undone) {
  const cell = document.querySelector("#question").content.firstElementChild.cloneNode(true);
  const toggle = (word) => () => mark(cell, cell.dataset.mark === word ? "" : word);
  const name = image.caption ?? image.key;
  cell.dataset.image = image.image_id;
  cell.querySelector("img").src = pictureOf(image);
  Object.assign(cell.querySelector(".pick"), { ariaLabel: name, title: name, onclick: toggle("yes") });
  cell.querySelector(".unsure").onclick = toggle("skip");
  mark(cell, undone ? Object.keys(VERDICTS).find((word) => VERDICTS[word] === image.verdict) : "");
  return cell;
}

function count() {
  const all = Object.values(verdicts());
  const number = (verdict) => all.filter((one) => one === verdict).length;
  document.querySelector("#tally").textContent = all.length ? `${number(true)} yes, ${number(false)} no` : "";
  document.querySelector("#next").disabled = !all.length;
}
