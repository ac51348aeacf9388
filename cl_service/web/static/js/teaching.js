// A teaching session's page: rounds, the live ranking, undo and saving.

import { busyWith, moveWithArrows, onClick, onKeys } from "./interaction.js";
import * as questions from "./questions.js";
import { address, api, pictureOf } from "./server.js";
import { shapeTiles } from "./shapes.js";

const find = (selector) => document.querySelector(selector);
const lesson = find("[data-session]");
const path = `/sessions/${lesson.dataset.session}`;
const percent = (share) => share.toLocaleString("en", { style: "percent" });

// One request at a time, so that a key pressed twice cannot answer a round that nobody has seen.
const step = (action) => busyWith(lesson, action);

function showProgress({ session, ranking, precision }) {
  const rounds = `${session.rounds} ${session.rounds === 1 ? "round" : "rounds"}`;
  find("#counts").textContent = `${rounds} · ${session.relevant} yes · ${session.irrelevant} no`;
  find("#undo").disabled = !session.rounds;
  const filler = Object.assign(document.createElement("span"), { className: "filler" });
  find("#live").replaceChildren(...ranking.map(rankedTile), filler);
  shapeTiles(find("#live"));
  if (!session.spot_check) return;
  find("#precision b").textContent = precision.checked ? percent(precision.precision) : "";
  find("#precision p").textContent = precision.checked
    ? `${precision.correct} of ${precision.checked} were right. Of all its matches, between ${percent(precision.low)} and ${percent(precision.high)} are likely right.`
    : "Judge a round to see how many of its matches are right.";
}

function rankedTile(image) {
  const tile = find("#ranked").content.firstElementChild.cloneNode(true);
  Object.assign(tile.dataset, { image: image.image_id, mark: { true: "yes", false: "no" }[image.verdict] ?? "" });
  if (image.width) tile.dataset.ratio = image.width / image.height;
  tile.querySelector("a").href = `/images/${image.image_id}`;
  Object.assign(tile.querySelector("img"), { src: pictureOf(image), alt: image.caption ?? image.key });
  return tile;
}

function show(state, undone = false) {
  questions.show(state.questions, undone);
  showProgress(state);
  scrollTo({ top: 0 });
}

async function answer() {
  if (questions.cells().length) show(await api("POST", `${path}/rounds`, { verdicts: questions.verdicts() }));
}

async function undo() {
  if (!find("#undo").disabled) show(await api("POST", `${path}/undo`), true);
}

/** A judgement on the live ranking is a round of its own. The questions and their marks stay. */
async function correct(choice) {
  const { image } = choice.closest(".tile").dataset;
  const verdict = JSON.parse(choice.dataset.say);
  showProgress(await api("POST", `${path}/rounds`, { verdicts: { [image]: verdict } }));
  const asked = questions.cells().find((cell) => cell.dataset.image === image);
  if (asked) questions.mark(asked, verdict ? "yes" : "no");
}

async function save(form, replace) {
  try {
    if (questions.hasMarks()) await answer();
    const saved = await api("POST", `${path}/save`, { name: form.elements.name.value, replace });
    location.assign(address("/concept", { name: saved.concept }));
  } catch (error) {
    form.querySelector(".bad").textContent = error.message;
    find("#replace").hidden = error.status !== 409;
  }
}

onClick("#next", () => step(answer));
onClick("#undo", () => step(undo));
onClick("#all", questions.markAll);
onClick("#live [data-say]", (choice) => step(() => correct(choice)));
onClick("#save", () => find("#saving").showModal());
onClick("#cancel", () => find("#saving").close());
find("#saving").addEventListener("input", () => (find("#replace").hidden = true));
find("#saving").addEventListener("submit", (event) => {
  event.preventDefault();
  busyWith(event.submitter, () => save(event.target, event.submitter.id === "replace"));
});

moveWithArrows(questions.picks);
onKeys({
  y: () => questions.markAndMoveOn("yes"),
  n: () => questions.markAndMoveOn("no"),
  s: () => questions.markAndMoveOn("skip"),
  a: questions.markAll,
  u: (event) => event.repeat || step(undo),
  // On any other control, Enter does what it always does.
  enter: (event) => event.target.matches("body, .pick, .unsure") && (event.repeat || step(answer)),
});

step(() =>
  api("GET", path).then(show, (error) => (find("#questions .more").textContent = error.message)),
);
