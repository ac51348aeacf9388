// Taking back what the history lists.

import { leave, onClick } from "./interaction.js";
import { api } from "./server.js";

onClick("[data-undo-change]", async (control) => {
  await api("POST", "/history/changes/undo", JSON.parse(control.dataset.undoChange));
  await leave();
});

async function amend(answers, takenBack) {
  const ids = answers.map((answer) => Number(answer.dataset.answer));
  await api("POST", `/history/answers/${takenBack ? "undo" : "redo"}`, { judgement_ids: ids });
  // An answer that is given again is a new one.
  if (!takenBack) await leave();
  for (const answer of answers) answer.classList.add("taken-back");
}

onClick("[data-take-back]", (control) => amend([control.closest("[data-answer]")], true));
onClick("[data-repeat]", (control, event) => event.detail > 1 || amend([control.closest("[data-answer]")], false));
onClick("[data-take-back-all]", (control) => amend([...control.closest("li").querySelectorAll("[data-answer]")], true));
