// A teaching session's page: rounds, the live ranking, undo and saving.

import { complain, leave, moveWithArrows, onClick, once, onKeys, onSubmit, open } from "./interaction.js";
import * as questions from "./questions.js";
import { address, api, pictureOf } from "./server.js";
import { shapeTiles } from "./shapes.js";

const find = (selector) => document.querySelector(selector);
const lesson = find("[data-session]");
const path = `/sessions/${lesson.dataset.session}`;
const percent = (share) => share.toLocaleString("en", { style: "percent" });

const dialog = find("#saving");
// What this browser keeps of the session: the marks that are not sent yet, and the rounds that it sent.
const memory = `session:${lesson.dataset.session}:${lesson.dataset.started}`;
const recalled = JSON.parse(localStorage[memory] ?? "{}");
const ownRounds = recalled.ownRounds ?? [];
/** The session's state as the page shows it. Every write names it. */
let seen;
let latestStep = Promise.resolve();

/** One request at a time, each with the state that the one before it left. */
function step(action) {
  latestStep = latestStep.then(async () => {
    lesson.ariaBusy = "true";
    await action().catch(recover);
    lesson.ariaBusy = null;
  });
  return latestStep;
}

/** A step that a second click or key press must not repeat on the round that follows. */
const unlessBusy = (action) => lesson.ariaBusy === "true" || step(action);

function remember() {
  localStorage[memory] = JSON.stringify({ seen, ownRounds: ownRounds.slice(-50), questions: questions.shown() });
}

function tell(message) {
  Object.assign(find("#news"), { textContent: message, hidden: !message });
}

/** After a refusal or a lost response, show the session as it is now. */
async function recover(error) {
  const state = await api("GET", path).catch((failure) => failure);
  if (state.state && state.state !== seen) catchUp(state, questions.shown());
  else if (dialog.open) complain(dialog, error.message, error.status === 409);
  else tell(state.status === 404 ? state.message : `${error.message} Your marks are kept.`);
  if (state.status === 404) find("#precision")?.remove();
}

/** Show a session that has changed elsewhere, with those of our marks that it has no answer on. */
function catchUp(state, earlier) {
  const marked = earlier.filter(({ mark }) => mark);
  const kept = marked.filter(({ image_id }) => !(image_id in state.answers));
  const overruled = marked.filter(({ image_id, mark }) => image_id in state.answers && questions.markFor(state.answers[image_id]) !== mark);
  const fresh = state.questions.filter(({ image_id }) => !kept.some((image) => image.image_id === image_id));
  const isNews = seen || overruled.length;
  dialog.close();
  show(state, [...kept, ...fresh].slice(0, Math.max(kept.length, state.questions.length)));
  const lost = overruled.length ? ` The answers that it has stay, in place of ${overruled.length} of your marks.` : "";
  if (isNews) tell(`The session has changed since this page showed it. This is how it is now.${lost}`);
}

function showProgress({ session, state, ranking, precision }) {
  seen = state;
  tell("");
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

function show(state, images = state.questions) {
  questions.show(images);
  showProgress(state);
  remember();
  scrollTo({ top: 0 });
}

async function send(verdicts, shownState = seen) {
  const attempt = () => api("POST", `${path}/rounds`, { verdicts, seen: shownState });
  // Only the response may have been lost, and a round is safe to send twice.
  const state = await attempt().catch((error) => (error.status ? Promise.reject(error) : attempt()));
  ownRounds.push(state.state);
  return state;
}

async function answer() {
  if (find("#next").disabled) return;
  const sent = {};
  let state;
  // A mark that is made while the round is on its way is about the pictures still in view.
  for (let due = questions.verdicts(); Object.keys(due).length; due = changedSince(sent)) {
    state = await send(due, state?.state);
    Object.assign(sent, due);
    await questions.preload(state.questions);
  }
  show(state);
}

function changedSince(sent) {
  const marked = questions.marked();
  const changed = ([image, verdict]) => (image in sent || image in marked) && sent[image] !== verdict;
  return Object.fromEntries(Object.entries(questions.verdicts()).filter(changed));
}

async function undo() {
  if (find("#undo").disabled) return;
  if (!ownRounds.includes(seen) && !confirm("The latest round was not sent from this browser. Take it back?")) return;
  const state = await api("POST", `${path}/undo`, { seen });
  show(state, state.questions.map((image) => ({ ...image, mark: questions.markFor(image.verdict) })));
}

/** A judgement on the live ranking is a round of its own. The questions and their marks stay. */
async function correct(image, verdict) {
  showProgress(await send({ [image]: verdict }));
  const asked = questions.cells().find((cell) => cell.dataset.image === image);
  if (asked) questions.mark(asked, questions.markFor(verdict));
  remember();
}

/** The marks go with it, or stay if it is refused. Images without one are left unjudged. */
async function save(name, replace) {
  const saved = await api("POST", `${path}/save`, { name, replace, verdicts: questions.marked(), seen });
  localStorage[memory] = JSON.stringify({ ownRounds });
  await leave(address("/concept", { name: saved.concept }));
}

onClick("#next", (_, event) => event.detail > 1 || unlessBusy(answer));
onClick("#undo", (_, event) => event.detail > 1 || unlessBusy(undo));
onClick("#all", questions.markAll);
onClick("#live [data-say]", (choice, event) => {
  const { image } = choice.closest(".tile").dataset;
  if (event.detail < 2) return step(() => correct(image, JSON.parse(choice.dataset.say)));
});
onClick("#save", () => open(dialog));
onClick("#cancel", () => dialog.close());
onSubmit("#saving form", (form, { id }) => step(() => save(form.elements.name.value, id === "replace")));
dialog.addEventListener("input", () => complain(dialog, ""));
lesson.addEventListener("mark", remember);

moveWithArrows(questions.picks);
onKeys({
  y: once(() => questions.markAndMoveOn("yes")),
  n: once(() => questions.markAndMoveOn("no")),
  s: once(() => questions.markAndMoveOn("skip")),
  a: once(questions.markAll),
  u: once(() => unlessBusy(undo)),
  // On any other control, Enter does what it always does.
  enter: (event) => event.target.matches("body, .pick, .unsure") && (event.repeat || unlessBusy(answer)),
});

step(async () => {
  const state = await api("GET", path).catch((error) => void (find("#questions .more").textContent = error.message));
  if (!state) return;
  const earlier = recalled.questions ?? [];
  if (state.state === recalled.seen && earlier.some(({ mark }) => mark)) show(state, earlier);
  else catchUp(state, earlier);
});
