// Renaming, hiding and deleting the concept of a page.

import { onClick } from "./interaction.js";
import { address, api } from "./server.js";

const dialog = document.querySelector("#editing");
const form = dialog.querySelector("form");
const { name } = dialog.dataset;

/** Go on to a page once the request succeeds. A toast would lie behind the dialog. */
async function submit(request, next) {
  try {
    await request;
    location.assign(next);
  } catch (error) {
    dialog.querySelector(".bad").textContent = error.message;
  }
}

onClick("#edit", () => dialog.showModal());
onClick("#cancel", () => dialog.close());
onClick("#remove", async ({ dataset }) => {
  if (confirm(dataset.question)) await submit(api("POST", `/concept/${dataset.action}`, { name }), address("/"));
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { value } = form.elements.name;
  submit(api("PATCH", "/concept", { name, new_name: value }), address("/concept", { name: value }));
});
