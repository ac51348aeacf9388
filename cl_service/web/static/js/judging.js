// Yes and no for an image and a concept, outside a teaching session. Each is sent at once.

import { button, isInView, moveWithArrows, onClick, once, onKeys, toast } from "./interaction.js";
import * as outbox from "./outbox.js";

const verdictOf = (subject) => JSON.parse(subject.dataset.verdict);
const suggestions = () => [...document.querySelectorAll(".suggestion")];
const byImage = (changes) => Object.fromEntries(changes.map(([subject, verdict]) => [subject.dataset.image, verdict]));
const undoable = [];

/** Show a message's `verdicts`, or what was `seen` before them, wherever the page has its images. */
function show(message, which, isPending) {
  if (message.collection !== document.body.dataset.collection) return;
  for (const subject of document.querySelectorAll(`[data-verdict][data-concept="${CSS.escape(message.concept)}"]`)) {
    const verdict = message[which]?.[subject.dataset.image];
    if (verdict === undefined) continue;
    subject.dataset.verdict = verdict;
    subject.toggleAttribute("data-pending", isPending);
    for (const choice of subject.querySelectorAll("[data-say]")) choice.ariaPressed = choice.dataset.say === `${verdict}`;
  }
}

export function showPending() {
  for (const message of outbox.waiting()) show(message, "verdicts", true);
}

function send(judgements) {
  outbox.post(judgements);
  showPending();
}

/** Store pairs of a subject and its verdict, all on one concept. Returns the pairs that undo it. */
function store(changes) {
  const before = changes.map(([subject]) => [subject, verdictOf(subject)]);
  send({ concept: changes[0][0].dataset.concept, verdicts: byImage(changes), seen: byImage(before) });
  return before;
}

outbox.outcomes.addEventListener("stored", ({ detail }) => {
  show(detail, "verdicts", false);
  showPending();
});
outbox.outcomes.addEventListener("refused", ({ detail }) => {
  const { concept, verdicts, collection, error } = detail;
  show(detail, "seen", false);
  undoable.length = 0;
  const mayInsist = error.status === 409 && collection === document.body.dataset.collection;
  toast(`Not stored. ${error.message}`, mayInsist ? button("Use mine", () => send({ concept, verdicts })) : "");
});

function undo() {
  const changes = undoable.pop();
  if (!changes) return;
  store(changes);
  changes[0][0].focus();
  toast("Taken back.");
}

function answer(verdict) {
  const subject = document.activeElement.closest(".suggestion") ?? suggestions().find(isInView);
  if (!subject) return false;
  if (!isInView(subject)) return subject.scrollIntoView({ block: "center" }); // To be seen first.
  undoable.push(store([[subject, verdict]]));
  const all = suggestions();
  const following = all[all.indexOf(subject) + 1] ?? subject;
  following.focus();
  following.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function takeJudgements() {
  onClick("[data-say]", (choice, event) => {
    if (event.detail > 1) return; // A double click would take its own answer back.
    const subject = choice.closest("[data-verdict]");
    const verdict = JSON.parse(choice.dataset.say);
    undoable.push(store([[subject, verdictOf(subject) === verdict ? null : verdict]]));
  });
  onClick("[data-accept-in-view]", () => {
    const open = suggestions().filter((subject) => verdictOf(subject) === null && isInView(subject) && subject.querySelector("img").naturalWidth);
    if (!open.length) return toast("All of those in view have an answer.");
    undoable.push(store(open.map((subject) => [subject, JSON.parse(subject.dataset.suggested)])));
    toast(`Accepted ${open.length}.`, button("Undo", undo));
  });
  moveWithArrows(suggestions);
  onKeys({ y: once(() => answer(true)), n: once(() => answer(false)), u: once(undo) });
}
