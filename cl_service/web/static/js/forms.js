// Forms whose choices live in the address, uploads of tables, and starting long work.

import { busyWith, leave, onClick, toast } from "./interaction.js";
import { api, request } from "./server.js";

// Once a choice has changed, what the page shows is no longer what would be started.
let leaving = false;
addEventListener("pageshow", () => (leaving = false));

/** Load a page, and show a message on it. */
export function goOn(address, message) {
  if (message) sessionStorage.message = message;
  return leave(address);
}

/** A button may say under which name the last field is sent. */
function submit(form, button) {
  const given = [...new FormData(form)].filter(([, value]) => value);
  if (button?.dataset.name) given.at(-1)[0] = button.dataset.name;
  leaving = true;
  sessionStorage.focused = document.activeElement.name ?? "";
  location.assign(`${form.action}?${new URLSearchParams(given)}`);
}

async function upload(chooser) {
  const [file] = chooser.files;
  const { upload: path, gives, next } = chooser.dataset;
  const limit = document.body.dataset.maxUploadMb;
  chooser.value = "";
  if (!file) return;
  if (file.size > limit * 2 ** 20) throw new Error(`That file is larger than the limit of ${limit} MB.`);
  toast(`Reading ${file.name}…`);
  const answer = await (await request(extended(path, [["name", file.name]]), { method: "POST", body: file })).json();
  await goOn(extended(next, gives.split(" ").map((name) => [name, answer[name]])), answer.notes?.join("\n"));
}

function extended(address, pairs) {
  const url = new URL(address, location);
  for (const [name, value] of pairs) if (value) url.searchParams.set(name, value);
  return url;
}

for (const form of document.querySelectorAll("[data-submit-on-change]")) {
  form.addEventListener("change", (event) => event.target.matches("select, [data-submits]") && submit(form));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(form, event.submitter);
  });
  // Back brings a form with its last change, beside the results from before it.
  addEventListener("pageshow", () => form.reset());
  form.querySelector(`select[name="${CSS.escape(sessionStorage.focused ?? "")}"]`)?.focus();
}
for (const chooser of document.querySelectorAll("[data-upload]")) {
  chooser.addEventListener("change", () => busyWith(chooser, () => upload(chooser)));
}
onClick("[data-start]", async ({ dataset }) => {
  if (leaving) return;
  await api("POST", dataset.start, JSON.parse(dataset.with));
  await leave(extended("/work", [["on", dataset.on]]));
});
if (sessionStorage.message) toast(sessionStorage.message);
delete sessionStorage.message;
delete sessionStorage.focused;
