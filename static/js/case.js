// The slider between source and output, and the keys that step through cases and models.
for (const slider of document.querySelectorAll(".slider")) {
  const range = slider.querySelector("input");
  const move = () => slider.style.setProperty("--split", `${range.value}%`);
  range.hidden = false;
  range.addEventListener("input", move);
  move();
}

document.addEventListener("keydown", (event) => {
  const busy = event.target.closest("input:not([type=range]), select, textarea, video");
  const sliding = event.target.type === "range" && event.key.startsWith("Arrow");
  if (busy || sliding || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  [...document.querySelectorAll("a[data-key]")].find((link) => link.dataset.key === event.key)?.click();
});
