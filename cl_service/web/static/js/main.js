// What every page does.

import { busyWith, onClick, onKeys, toast } from "./interaction.js";
import { takeJudgements } from "./judging.js";
import { filterWhileTyping, keepFresh, prepare } from "./loading.js";
import { address, api } from "./server.js";
import { acceptFiles } from "./uploading.js";

const each = (selector, action) => document.querySelectorAll(selector).forEach((element) => action(element));

prepare(document);
each("#file", acceptFiles);
each("#search", (box) => onKeys({ "/": () => box.select() }));
each("[data-filter]", (form) => filterWhileTyping(form, document.querySelector("#filtered")));
each("[data-refresh]", keepFresh);
each("[data-open-when-wide]", (details) => {
  const wide = matchMedia("(width >= 960px)");
  details.open = wide.matches;
  wide.addEventListener("change", () => (details.open = wide.matches));
});
if (!document.querySelector("[data-session]")) takeJudgements();

document.addEventListener("click", (event) => each(".menu[open]", (menu) => (menu.open = menu.contains(event.target))));
onKeys({ escape: () => each(".menu[open]", (menu) => (menu.open = false)) || false });

onClick("[data-copy]", async (control) => {
  const code = control.parentElement.querySelector("code");
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(code.textContent);
    toast("Copied.");
  } else {
    // Browsers keep the clipboard from pages that come over plain HTTP from another machine.
    getSelection().selectAllChildren(code);
    toast("Selected. Press Ctrl-C to copy.");
  }
});

async function teach(beginning) {
  const session = await api("POST", "/sessions", beginning);
  location.assign(address(`/teach/${session.session_id}`));
}

onClick("[data-teach]", (control) => teach(JSON.parse(control.dataset.teach)));
each("[data-teach-from-text]", (form) =>
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    busyWith(event.submitter, () => teach({ text: form.elements.text.value }));
  }),
);

onClick("[data-discard]", async (control) => {
  if (!confirm("Discard this session?")) return;
  await api("DELETE", `/sessions/${control.dataset.discard}`);
  location.reload();
});

onClick("[data-train]", async () => {
  await api("POST", "/train");
  location.assign(address("/status"));
});

onClick("[data-find-boxes]", async (control) => {
  const boxes = await api("POST", `/images/${control.dataset.findBoxes}/boxes`);
  if (boxes.length) location.reload();
  else toast("None of its concepts stands out in one place.");
});
