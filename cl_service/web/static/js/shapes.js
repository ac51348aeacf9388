// Gives each tile its picture's shape. The style sheets lay out rows from that.

const clamp = (ratio) => Math.min(Math.max(ratio, 0.55), 2.4).toFixed(3);
const memory = `usual-ratio:${document.body.dataset.collection}`;
const seen = [];

export function shapeTiles(root) {
  for (const tile of root.querySelectorAll("[data-ratio]")) tile.style.setProperty("--ratio", clamp(tile.dataset.ratio));
  for (const picture of root.querySelectorAll("img")) if (picture.complete) measure(picture);
}

/** Images that came with ready embeddings have no size on record until their pictures load. */
function measure(picture) {
  if (!picture.naturalWidth || !picture.closest("main")) return;
  const ratio = clamp(picture.naturalWidth / picture.naturalHeight);
  picture.closest(".tile")?.style.setProperty("--ratio", ratio);
  seen.push(ratio);
  if (seen.length !== 7 && seen.length !== 25) return;
  const isFirstGuess = !sessionStorage[memory];
  if (isFirstGuess || seen.length === 25) sessionStorage[memory] = seen.toSorted()[seen.length >> 1];
  if (isFirstGuess) expectUsualShape();
}

/** Pictures yet to load are taken to have the collection's usual shape, so that little jumps. */
function expectUsualShape() {
  if (sessionStorage[memory]) document.body.style.setProperty("--usual-ratio", sessionStorage[memory]);
}

expectUsualShape();
document.addEventListener("load", (event) => measure(event.target), { capture: true });
