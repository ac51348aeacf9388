// What every page does.

import { leave, onClick, onKeys, onSubmit, toast } from "./interaction.js";
import { offerUndo } from "./changes.js";
import { takeJudgements } from "./judging.js";
import { filterWhileTyping, keepFresh, loadMore, prepare } from "./loading.js";
import { flush, wasWaiting } from "./outbox.js";
import { keepPlace } from "./place.js";
import { address, api } from "./server.js";
import { acceptFiles } from "./uploading.js";

const each = (selector, action) => document.querySelectorAll(selector).forEach((element) => action(element));

prepare(document);
keepPlace(loadMore);
offerUndo();
// A page that Back led to was written without the answers that were still on their way.
const isBehind = wasWaiting && performance.getEntriesByType("navigation")[0].type === "back_forward";
flush().then(() => isBehind && location.reload());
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

each("[data-author]", (field) => {
  field.addEventListener("input", () => {
    document.cookie = `cl_author=${encodeURIComponent(field.value.trim())}; path=/; max-age=34560000; samesite=lax`;
  });
  field.addEventListener("keydown", (event) => event.key === "Enter" && field.blur());
});

// Another collection is opened with the same search or filter.
onClick(".bar > .menu a", (link) => {
  const text = new URLSearchParams(location.search).get("text");
  if (text) link.search += `&${new URLSearchParams({ text })}`;
});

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
  await flush();
  const session = await api("POST", "/sessions", beginning);
  await leave(address(`/teach/${session.session_id}`));
}

onClick("[data-teach]", (control) => teach(JSON.parse(control.dataset.teach)));
onSubmit("[data-teach-from-text]", (form) => teach({ text: form.elements.text.value }));

onClick("[data-discard]", async (control) => {
  if (!confirm("Discard this session for good?")) return;
  await api("DELETE", `/sessions/${control.dataset.discard}`);
  await leave();
});

onClick("[data-train]", async () => {
  await flush();
  await api("POST", "/train");
  await leave(address("/status"));
});

onClick("[data-find-boxes]", async (control) => {
  const boxes = await api("POST", `/images/${control.dataset.findBoxes}/boxes`);
  if (boxes.length) await leave();
  else toast("None of its concepts stands out in one place.");
});
