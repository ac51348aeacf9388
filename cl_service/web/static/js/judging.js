// Yes and no for an image and a concept, outside a teaching session. Each is stored at once.

import { button, isInView, moveWithArrows, onClick, onKeys, toast } from "./interaction.js";
import { api } from "./server.js";

const verdictOf = (subject) => JSON.parse(subject.dataset.verdict);
const suggestions = () => [...document.querySelectorAll(".suggestion")];
const undoable = [];
let sent = Promise.resolve();

function show(subject, verdict) {
  subject.dataset.verdict = verdict;
  for (const choice of subject.querySelectorAll("[data-say]")) choice.ariaPressed = choice.dataset.say === `${verdict}`;
}

/** Show pairs of a subject and its verdict, all on one concept, and store them in the order given. */
function store(changes) {
  const before = changes.map(([subject]) => [subject, verdictOf(subject)]);
  const verdicts = Object.fromEntries(changes.map(([subject, verdict]) => [subject.dataset.image, verdict]));
  for (const change of changes) show(...change);
  sent = sent
    .then(() => api("POST", "/judgements", { concept: changes[0][0].dataset.concept, verdicts }))
    .catch((error) => {
      for (const change of before) show(...change);
      toast(error.message);
    });
  return before;
}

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
  undoable.push(store([[subject, verdict]]));
  const all = suggestions();
  (all[all.indexOf(subject) + 1] ?? subject).focus();
}

export function takeJudgements() {
  onClick("[data-say]", (choice) => {
    const subject = choice.closest("[data-verdict]");
    const verdict = JSON.parse(choice.dataset.say);
    undoable.push(store([[subject, verdictOf(subject) === verdict ? null : verdict]]));
  });
  onClick("[data-accept-in-view]", () => {
    const open = suggestions().filter((subject) => verdictOf(subject) === null && isInView(subject));
    if (!open.length) return toast("All of those in view have an answer.");
    undoable.push(store(open.map((subject) => [subject, JSON.parse(subject.dataset.suggested)])));
    toast(`Accepted ${open.length}.`, button("Undo", undo));
  });
  moveWithArrows(suggestions);
  onKeys({ y: () => answer(true), n: () => answer(false), u: undo });
}
