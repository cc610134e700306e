// The page of a vote: when it takes an answer, its keys, the flip against the original, and the closer look.
// htmx brings each next pair.

const MAGNIFICATION = 2.5; // as in the style sheet
const PAUSE_MILLISECONDS = 600; // longer than the gap in a slow double tap
const zoom = document.querySelector("#zoom");
const frame = zoom?.querySelector(".zoom-frame");
const notSent = document.querySelector("#vote-not-sent");

function mediumOn(side) {
  return document.querySelector(`#ballot [data-side="${side}"]`);
}

function addressOf(medium) {
  return medium.dataset.own ?? medium.src;
}

function pause() {
  return new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
}

// It fails if the picture or the video does not load.
function whenLoaded(medium) {
  if (medium instanceof HTMLImageElement) {
    return medium.decode();
  }
  return new Promise((resolve, reject) => {
    medium.addEventListener("loadeddata", resolve);
    medium.addEventListener("error", reject);
    if (medium.error) {
      reject();
    } else if (medium.readyState >= medium.HAVE_CURRENT_DATA) {
      resolve();
    }
  });
}

function setDisabled(ballot, waitsFor, isDisabled) {
  for (const control of ballot.querySelectorAll(`[data-waits="${waitsFor}"]`)) {
    control.disabled = isDisabled;
  }
}

// A ballot comes with its buttons disabled. So the second tap of a double tap does nothing, and an answer is taken
// only once every picture has been on show for a moment.
async function openBallot() {
  const ballot = document.querySelector("#ballot");
  const media = [...ballot.querySelectorAll("[data-side]")];
  const showFailure = () => {
    setDisabled(ballot, "media", true);
    ballot.querySelector("#not-loaded").hidden = false;
  };

  pause().then(() => setDisabled(ballot, "pause", false));
  try {
    await Promise.all(media.map(whenLoaded));
  } catch {
    showFailure();
    return;
  }

  await pause();
  setDisabled(ballot, "media", false);
  for (const medium of media) {
    medium.addEventListener("error", showFailure); // A video can still fail while it plays.
  }
}

// Showing the original in an edit's own place makes small changes jump out.
function flip(button) {
  const isFlipped = button.getAttribute("aria-pressed") !== "true";
  button.setAttribute("aria-pressed", isFlipped);

  for (const edit of [mediumOn("left"), mediumOn("right")].filter(Boolean)) {
    edit.dataset.own = addressOf(edit);
    edit.src = isFlipped ? mediumOn("source").src : edit.dataset.own;
  }
}

// Changing the picture keeps the magnified spot, so that the three can be compared there.
function showCloser(side) {
  const medium = mediumOn(side);
  if (!medium) {
    return;
  }
  if (!zoom) {
    medium.requestFullscreen();
    return;
  }

  frame.querySelector("img").src = addressOf(medium);
  for (const button of zoom.querySelectorAll("[data-show]")) {
    button.hidden = !mediumOn(button.dataset.show);
    button.setAttribute("aria-pressed", button.dataset.show === side);
  }
  if (!zoom.open) {
    frame.classList.remove("closer");
    zoom.showModal();
  }
}

function magnify(event) {
  const { offsetX, offsetY } = event;
  if (frame.classList.toggle("closer")) {
    frame.scrollTo(offsetX * MAGNIFICATION - frame.clientWidth / 2, offsetY * MAGNIFICATION - frame.clientHeight / 2);
  }
}

function handleClick(event) {
  const control = event.target.closest("[data-zoom], [data-show], [data-flip]");
  if (control?.matches("[data-flip]")) {
    flip(control);
  } else if (control) {
    event.preventDefault();
    showCloser(control.dataset.zoom ?? control.dataset.show);
  }
}

function handleKey(event) {
  // A held key must not vote on pairs that nobody has seen.
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey || event.target.matches("video")) {
    return;
  }

  if (zoom?.open) {
    const side = { ArrowLeft: "left", ArrowRight: "right", f: "source" }[event.key];
    if (side) {
      event.preventDefault();
      showCloser(side);
    } else if (event.key === "z") {
      zoom.close();
    }
  } else if (event.key === "z") {
    showCloser("left");
  } else {
    const buttons = [...document.querySelectorAll("#ballot [data-key]")];
    buttons.find((button) => button.dataset.key === event.key)?.click();
  }
}

frame?.querySelector("img").addEventListener("click", magnify);
document.addEventListener("click", handleClick);
document.addEventListener("keydown", handleKey);
document.addEventListener("htmx:afterRequest", (event) => {
  if (event.detail.elt.isConnected) {
    notSent.hidden = Boolean(event.detail.successful);
  }
});
document.addEventListener("htmx:afterSwap", () => {
  notSent.hidden = true;
  openBallot();
});
openBallot();
