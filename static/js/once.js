// Guards for the forms of every page.

// A double click must not send a form twice. The second request would be refused, and its error shown.
const PAUSE_MS = 2000;
const sentAt = new WeakMap();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") {
    return;
  }

  const wasJustSent = sentAt.has(form) && Date.now() - sentAt.get(form) < PAUSE_MS;
  if (wasJustSent) {
    event.preventDefault();
  } else {
    sentAt.set(form, Date.now());
  }
});

// A table that refreshes itself must not lose the models that a visitor has ticked.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.querySelector("[data-live] :checked, [data-live] :focus")) {
    event.preventDefault();
  }
});
