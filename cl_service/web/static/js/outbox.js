// Judgements on their way to the server. They wait in the browser's storage until it has them, and
// any page sends those that an earlier one left.

import { api, pause } from "./server.js";

const PATIENCE = 1000;
const RETRY_AFTER = 2000;
const PASSING = [undefined, 401, 502, 503, 504, 507];
const notice = Object.assign(document.createElement("p"), { className: "unsent", role: "status", hidden: true });
let sending;
let trouble = "";

export const waiting = () => JSON.parse(localStorage.unsent ?? "[]");
/** Whether this page may have been written before the server had all of the answers. */
export const wasWaiting = waiting().length > 0 || sessionStorage.sentAt >= performance.timeOrigin;
/** Tells of each message that was `stored` or `refused`. */
export const outcomes = new EventTarget();

export function post(judgements) {
  const message = { ...judgements, collection: document.body.dataset.collection, id: Math.random(), at: Date.now() };
  localStorage.unsent = JSON.stringify([...waiting(), message]);
  setTimeout(showWaiting, PATIENCE + 50);
  flush();
}

/** Resolves when nothing is left to send. */
export function flush() {
  return (sending ??= sendAll().finally(() => (sending = null)));
}

async function sendAll() {
  for (let message; (message = waiting()[0]); showWaiting()) {
    const { id, concept, verdicts, seen, collection } = message;
    const error = await api("POST", "/judgements", { concept, verdicts, seen }, { collection }).catch((error) => error);
    trouble = error && PASSING.includes(error.status) ? error.message : "";
    if (trouble) {
      await pause(RETRY_AFTER);
      continue;
    }
    localStorage.unsent = JSON.stringify(waiting().filter((other) => other.id !== id));
    sessionStorage.sentAt = Date.now();
    outcomes.dispatchEvent(new CustomEvent(error ? "refused" : "stored", { detail: { ...message, error } }));
  }
}

function showWaiting() {
  const all = waiting();
  const count = all.reduce((sum, { verdicts }) => sum + Object.keys(verdicts).length, 0);
  notice.hidden = !all.some(({ at }) => Date.now() - at > PATIENCE);
  notice.textContent = `${count} ${count === 1 ? "answer is" : "answers are"} not stored yet. ${trouble}`;
}

document.body.append(notice);
setTimeout(showWaiting, PATIENCE);
// Another of our pages carries on, so only leaving the site needs a warning.
let staying = false;
document.addEventListener("click", (event) => (staying = event.target.closest("a")?.origin === location.origin));
addEventListener("beforeunload", (event) => notice.hidden || staying || event.preventDefault());
