// Keeps a source and its output in step: playing, pausing or seeking one does the same to the other.
let leader;

function follow(event) {
  const clip = event.target;
  const pair = clip.closest?.(".pair");
  if (!pair || (leader?.closest(".pair") === pair && clip !== leader)) return;
  leader = clip;
  for (const other of pair.querySelectorAll("video")) {
    if (other === clip) continue;
    const time = Math.min(clip.currentTime, other.duration || Infinity);
    if (Math.abs(other.currentTime - time) > 0.1) other.currentTime = time;
    if (clip.paused) other.pause();
    else if (other.paused && time < (other.duration || Infinity)) other.play().catch(() => {});
  }
}

// The clip that the visitor last touched leads, so that the other's own events do not echo back.
for (const name of ["pointerover", "focusin"]) {
  document.addEventListener(name, ({ target }) => {
    if (target instanceof HTMLVideoElement && (!leader || leader.paused || name === "focusin")) leader = target;
  });
}
for (const name of ["play", "pause", "seeked", "timeupdate"]) document.addEventListener(name, follow, true);
