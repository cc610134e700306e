// Keeps a source video and its edits in step: playing, pausing or seeking one does the same to the others.

const MAX_DRIFT_SECONDS = 0.1;
// The clips inside one such element play together.
const GROUP = ".pair, [data-in-step]";

// The clip that the visitor last touched leads, so that the others' own events do not echo back.
let leadingClip;

function chooseLeadingClip(event) {
  if (!(event.target instanceof HTMLVideoElement)) {
    return;
  }
  // The pointer alone does not take the lead from a clip that is playing.
  if (!leadingClip || leadingClip.paused || event.type === "focusin") {
    leadingClip = event.target;
  }
}

function copyPlayback(clip, follower) {
  const duration = follower.duration || Infinity; // unknown until the clip has loaded
  const time = Math.min(clip.currentTime, duration);
  if (Math.abs(follower.currentTime - time) > MAX_DRIFT_SECONDS) {
    follower.currentTime = time;
  }

  if (clip.paused) {
    follower.pause();
  } else if (follower.paused && time < duration) {
    follower.play().catch(() => {}); // the browser may refuse, or a pause may interrupt it
  }
}

function synchroniseGroup(event) {
  const clip = event.target;
  const group = clip.closest?.(GROUP);
  if (!group) {
    return;
  }

  const isFollower = leadingClip?.closest(GROUP) === group && clip !== leadingClip;
  if (isFollower) {
    return;
  }

  leadingClip = clip;
  for (const other of group.querySelectorAll("video")) {
    if (other !== clip) {
      copyPlayback(clip, other);
    }
  }
}

for (const eventName of ["pointerover", "focusin"]) {
  document.addEventListener(eventName, chooseLeadingClip);
}

// Media events do not bubble, so they are captured on their way down.
for (const eventName of ["play", "pause", "seeked", "timeupdate"]) {
  document.addEventListener(eventName, synchroniseGroup, { capture: true });
}
