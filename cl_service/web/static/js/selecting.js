// Explore: names of concepts while typing, and judging the selected images together.

import { suggestNames } from "./changes.js";
import { goOn } from "./forms.js";
import { busyWith, isInView, onClick, onKeys } from "./interaction.js";
import { api } from "./server.js";

const form = document.querySelector(".selection");
const tiles = () => [...document.querySelectorAll("#results .tile")];
const selected = () => tiles().filter((tile) => tile.ariaChecked === "true");
const isSelecting = () => document.querySelector("#select")?.ariaPressed === "true";
let anchor;

function select(some, checked) {
  for (const tile of some) tile.ariaChecked = checked;
  const { length } = selected();
  form.querySelector("output").textContent = length === 1 ? "Does 1 show" : `Do ${length} show`;
  for (const answer of form.querySelectorAll("button[value]")) answer.disabled = !length;
}

function setSelecting(on) {
  Object.assign(document.querySelector("#select"), { ariaPressed: on, textContent: on ? "Cancel" : "Select to judge" });
  for (const tile of tiles()) tile.role = on ? "checkbox" : null;
  select(tiles(), on ? false : null);
}

/** With Shift, all from the last one that was clicked. */
function toggle(event) {
  const tile = event.target.closest("#results .tile");
  if (!tile || !isSelecting()) return false;
  event.preventDefault();
  const all = tiles();
  const ends = [tile, (event.shiftKey && anchor) || tile].map((end) => all.indexOf(end));
  select(all.slice(Math.min(...ends), Math.max(...ends) + 1), tile.ariaChecked !== "true");
  anchor = tile;
}

/** The tiles show verdicts on one concept only. Any that they did not show is replaced only if asked. */
async function judge(verdict) {
  const { value: concept, defaultValue: marked } = form.elements.concept;
  const some = selected();
  const byImage = (valueOf) => Object.fromEntries(some.map((tile) => [tile.dataset.image, valueOf(tile)]));
  const shown = (tile) => (concept === marked ? tile.querySelector(".mark")?.matches(".yes") : null) ?? null;
  const said = { concept, verdicts: byImage(() => verdict) };
  try {
    await api("POST", "/judgements", { ...said, seen: byImage(shown) });
  } catch (error) {
    if (error.status !== 409) throw error;
    if (!confirm(`Some of these already have another answer on ${concept}. Replace it?`)) return;
    await api("POST", "/judgements", said);
  }
  await goOn(null, `Stored ${verdict ? "yes" : "no"} to ${concept} for ${some.length}. History can take it back.`);
}

onClick("#select", () => setSelecting(!isSelecting()));
onClick("#select-all", () => select(tiles().filter(isInView), true));
onKeys({ " ": toggle });
document.addEventListener("click", toggle);
document.querySelectorAll("[list=concepts]").forEach(suggestNames);
form?.addEventListener("submit", (event) => event.preventDefault());
onClick(".selection button[value]", ({ value }) => form.reportValidity() && busyWith(form, () => judge(value === "true")));
