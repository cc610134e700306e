// The page of one case: the slider between source and output, and the keys that step through cases and models.

// The slider stays hidden without JavaScript. The style sheet clips the output at `--split`.
function setUpSlider(slider) {
  const range = slider.querySelector("input");
  const moveSplit = () => slider.style.setProperty("--split", `${range.value}%`);

  range.hidden = false;
  range.addEventListener("input", moveSplit);
  moveSplit();

  // Dragging gives the slider the focus, and with it the arrow keys. It lets go when the drag ends, so that those keys
  // step through the cases again. Reached with the Tab key, it keeps the focus, and the arrow keys move it.
  const letGo = () => range.blur();
  range.addEventListener("pointerdown", () => window.addEventListener("pointerup", letGo, { once: true }));
  // A tap gives the focus only after the finger is lifted.
  range.addEventListener("click", letGo);
}

// A link with a `data-key` is followed when that key is pressed, unless the focused element has a use for the key.
function followShortcut(event) {
  const inControl = event.target.closest("input:not([type=range]), select, textarea, video");
  const movesSlider = event.target.type === "range" && event.key.startsWith("Arrow");
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (inControl || movesSlider || hasModifier) {
    return;
  }

  const links = [...document.querySelectorAll("a[data-key]")];
  links.find((link) => link.dataset.key === event.key)?.click();
}

for (const slider of document.querySelectorAll(".slider")) {
  setUpSlider(slider);
}
document.addEventListener("keydown", followShortcut);
