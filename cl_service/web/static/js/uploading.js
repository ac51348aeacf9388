// Searching by a file that is chosen, dropped or pasted.

import { busyWith, onClick, toast } from "./interaction.js";
import { address, request } from "./server.js";

export function acceptFiles(chooser) {
  const cover = document.querySelector(".drop");
  const searchBy = (file) => file && busyWith(chooser, () => search(file));
  // Dragging one of the page's own pictures also carries a file.
  let ownDrag = false;
  const bringsFile = (event) => !ownDrag && event.dataTransfer.types.includes("Files");

  onClick("[data-choose-file]", () => chooser.click());
  chooser.addEventListener("change", () => {
    searchBy(chooser.files[0]);
    chooser.value = "";
  });
  addEventListener("paste", (event) => searchBy(event.clipboardData.files[0]));
  addEventListener("dragstart", () => (ownDrag = true));
  addEventListener("dragend", () => (ownDrag = false));
  addEventListener("dragover", (event) => {
    if (!bringsFile(event)) return;
    event.preventDefault();
    cover.hidden = false;
  });
  addEventListener("dragleave", (event) => (cover.hidden ||= !event.relatedTarget));
  addEventListener("drop", (event) => {
    if (!bringsFile(event)) return;
    event.preventDefault();
    cover.hidden = true;
    searchBy(event.dataTransfer.files[0]);
  });
}

async function search(file) {
  const limit = document.body.dataset.maxUploadMb;
  if (file.size > limit * 2 ** 20) throw new Error(`That file is larger than the limit of ${limit} MB.`);
  toast(`Reading ${file.name}…`);
  const response = await request("/api/uploads", { method: "POST", body: file });
  location.assign(address("/search", await response.json()));
}
