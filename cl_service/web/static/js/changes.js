// Renaming, merging and hiding, each with a way back.

import { busyWith, button, leave, toast } from "./interaction.js";
import { address, api } from "./server.js";

const DONE = {
  rename: ({ label, target }) => `Renamed “${label}” to “${target}”.`,
  merge: ({ label, target }) => `Merged “${label}” into “${target}”.`,
  hide: ({ label }) => `Hid “${label}”.`,
};

// `exact` refuses a name that has come to mean another concept since the page was written.
export const rename = (name, newName) => api("PATCH", "/concept", { name, new_name: newName, exact: true });
export const merge = (name, into) => api("POST", "/concept/merge", { name, into, exact: true });
export const hide = (name) => api("POST", "/concept/hide", { name, exact: true });

/** Go on to a page, which offers to undo the change that was just made to a label. */
export function leaveAfter(label, url) {
  sessionStorage.changed = label.trim().toLowerCase();
  return leave(url);
}

export async function offerUndo() {
  const label = sessionStorage.changed;
  delete sessionStorage.changed;
  const change = label && (await api("GET", "/history/changes")).find((one) => one.label === label);
  if (!change) return;
  const undo = async () => {
    await api("POST", "/history/changes/undo", change);
    await leave(location.pathname === "/merges" ? null : address("/concept", { name: label }));
  };
  toast(DONE[change.action](change), button("Undo", (event) => busyWith(event.target, undo)));
}

/** Let a field suggest the names of concepts. */
export function suggestNames(field) {
  field.addEventListener("input", async () => {
    const text = field.value;
    const found = await api("GET", "/concepts", undefined, { text, count: 8 }).catch(() => null);
    if (found && text === field.value) field.list.replaceChildren(...found.concepts.map(({ name }) => new Option(name)));
  });
}
