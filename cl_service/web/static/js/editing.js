// Renaming, merging, hiding and deleting the concept of a page.

import { hide, leaveAfter, merge, rename, suggestNames } from "./changes.js";
import { complain, leave, onClick, onSubmit, open } from "./interaction.js";
import { address, api } from "./server.js";

const dialog = document.querySelector("#editing");
const field = dialog.querySelector("input");
const { name } = dialog.dataset;
const inDialog = (action) => (...given) => action(...given).catch((error) => complain(dialog, error.message));

async function submit(form, { id }) {
  try {
    await (id === "merge" ? merge : rename)(name, field.value);
    await leaveAfter(name, address("/concept", { name: field.value }));
  } catch (error) {
    complain(dialog, error.message, error.status === 409);
  }
}

async function hideIt({ dataset }) {
  if (!confirm(dataset.question)) return;
  await hide(name);
  await leaveAfter(name, address("/"));
}

async function deleteIt() {
  const { judgements } = await api("GET", "/concept", undefined, { name });
  const also = judgements ? ` and its ${judgements} ${judgements === 1 ? "judgement" : "judgements"}` : "";
  if (!confirm(`Delete “${name}”${also}, in every collection? This cannot be undone.`)) return;
  await api("POST", "/concept/delete", { name, exact: true });
  await leave(address("/"));
}

if (field.list) suggestNames(field);
dialog.addEventListener("input", () => complain(dialog, ""));
onClick("#edit", () => open(dialog));
onClick("#cancel", () => dialog.close());
onClick("#hide", inDialog(hideIt));
onClick("#delete", inDialog(deleteIt));
onSubmit("#editing form", submit);
