// Boxes on a picture: their labels stay legible at any size, and a rejected concept's boxes go.

const LABEL_PIXELS = 13;
const drawing = document.querySelector(".boxes");
const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** Put each label inside the picture, as far under its box's corner as it takes to be clear. */
function placeLabels() {
  if (!drawing.checkVisibility()) return;
  const size = LABEL_PIXELS / drawing.getScreenCTM().a;
  const frame = drawing.viewBox.baseVal;
  const placed = [];
  drawing.setAttribute("font-size", size);
  for (const label of [...drawing.querySelectorAll("g:not([hidden]) text")].reverse()) {
    const corner = label.previousElementSibling.getBBox();
    const width = label.getComputedTextLength() + size;
    const height = 1.3 * size;
    const room = { x: Math.max(0, Math.min(corner.x, frame.width - width)), y: corner.y, width, height };
    while (placed.some((other) => overlap(room, other))) room.y += height / 4;
    placed.push(room);
    label.setAttribute("x", room.x + size / 2);
    label.setAttribute("y", room.y + height);
  }
}

function hideRejected() {
  const rejected = [...document.querySelectorAll("[data-verdict=false]")].map((row) => row.dataset.concept);
  for (const box of drawing.children) box.toggleAttribute("hidden", rejected.includes(box.dataset.concept));
  placeLabels();
}

new ResizeObserver(placeLabels).observe(drawing.parentElement);
new MutationObserver(hideRejected).observe(document.querySelector(".facts"), { subtree: true, attributeFilter: ["data-verdict"] });
document.querySelector("#show-boxes").addEventListener("change", placeLabels);
