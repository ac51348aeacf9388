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
  if (!takenBack) await leave(); // An answer that is given again is a new one in the list.
  for (const answer of answers) answer.classList.add("taken-back");
}

onClick("[data-take-back]", (control) => amend([control.closest("[data-answer]")], true));
onClick("[data-repeat]", (control, event) => event.detail > 1 || amend([control.closest("[data-answer]")], false));
onClick("[data-take-back-all]", (control) => {
  const standing = [...control.closest("li").querySelectorAll("[data-answer]:not(.taken-back)")];
  return confirm(`Take back these ${standing.length} answers?`) && amend(standing, true);
});
