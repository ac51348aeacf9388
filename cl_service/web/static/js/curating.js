// Naming discovered groups in the gallery, and merging labels on their own page.

import { leaveAfter, merge, rename, suggestNames } from "./changes.js";
import { onSubmit, toast } from "./interaction.js";
import { address } from "./server.js";

document.querySelectorAll("input[list]").forEach(suggestNames);

onSubmit("[data-group]", async (card) => {
  const { value } = card.elements.name;
  await rename(card.dataset.group, value);
  toast(`Renamed “${card.dataset.group}” to “${value}”.`);
  card.dataset.group = value;
  card.querySelector("a").href = address("/concept", { name: value });
  card.nextElementSibling?.querySelector("input")?.focus();
});

onSubmit("[data-merge]", async (form, submitter) => {
  const pair = [form.elements.label.value, form.elements.into.value];
  const [label, into] = submitter.name === "reverse" ? pair.reverse() : pair;
  toast("Merging, and learning the concept again…");
  await merge(label, into);
  await leaveAfter(label);
});
