// Saying what items' values are. A card shows an answer only once the server has stored it.

import { isInView, moveWithArrows, once, onKeys } from "./interaction.js";
import { api } from "./server.js";

const cards = () => [...document.querySelectorAll(".valued")];
const current = () => document.activeElement.closest(".valued") ?? cards().find((card) => !card.dataset.answer && isInView(card));
const undoable = [];
let sent = Promise.resolve();
let pending = 0;

function show(card, state = "", message = "") {
  const { answer } = card.dataset;
  const choices = [...card.querySelectorAll("button")];
  for (const choice of choices) choice.ariaPressed = choice.value === answer;
  if (!state) card.querySelector("input").value = choices.some((choice) => choice.value === answer) ? "" : answer;
  card.dataset.state = state;
  card.querySelector("output").textContent = message;
}

/** Answers go out one at a time, each naming the one that it replaces. */
function store(card, value, isUndo = false) {
  pending += 1;
  show(card, "pending", "Saving…");
  sent = sent.then(async () => {
    const { key, answer: seen } = card.dataset;
    const { attribute } = card.parentElement.dataset;
    try {
      const stored = await api("PUT", "/attribute/answer", { attribute, key, value: value || null, seen: seen || null });
      card.dataset.answer = stored.value ?? "";
      if (!isUndo && card.dataset.answer !== seen) undoable.push([card, seen]);
      show(card);
    } catch (error) {
      show(card, "failed", `Not saved. ${error.message}`);
    }
    pending -= 1;
  });
}

function answerAndMoveOn(card, value) {
  store(card, value);
  (card.nextElementSibling ?? document.querySelector("[rel=next]") ?? card).focus();
}

function press(letter) {
  const card = current();
  if (!card) return;
  if (!isInView(card)) return card.scrollIntoView({ block: "center" }); // To be seen first.
  const choice = card.querySelector(`[data-key-for="${letter}"]`);
  if (choice) answerAndMoveOn(card, choice.value);
  else card.querySelector("input").focus();
}

async function undo() {
  await sent;
  const [card, before] = undoable.pop() ?? [];
  if (!card) return;
  store(card, before, true);
  card.focus();
}

for (const card of cards()) {
  const box = card.querySelector("input");
  show(card);
  card.addEventListener("focus", () => card.matches(":focus-visible") && card.scrollIntoView({ block: "nearest" }));
  card.addEventListener("click", ({ target, detail: clicks }) => {
    const choice = target.closest("button");
    if (choice && clicks < 2) store(card, choice.value === card.dataset.answer ? "" : choice.value);
  });
  card.addEventListener("submit", (event) => {
    event.preventDefault();
    answerAndMoveOn(card, box.value.trim());
  });
  box.addEventListener("keydown", ({ key }) => key === "Escape" && card.focus());
  // Text that was typed but not sent must not pass for an answer.
  box.addEventListener("input", () => show(card, "typed", "Press Enter to save."));
}
moveWithArrows(cards);
onKeys({ y: once(() => press("y")), n: once(() => press("n")), o: once(() => press("o")), u: once(undo) });
addEventListener("beforeunload", (event) => pending && event.preventDefault());
