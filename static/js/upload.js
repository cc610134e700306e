// Adds a progress bar and an early size check to the upload form, which also works without them.
const part = (selector) => document.querySelector(`#upload-form ${selector}`);

function showTrouble(text) {
  part("progress").hidden = true;
  Object.assign(part("[data-trouble]"), { textContent: text, hidden: false });
}

document.addEventListener("htmx:beforeRequest", (event) => {
  const { maxBytes, maxWords } = event.target.dataset;
  const [file] = part("input[type=file]").files;
  part("[data-trouble]").hidden = true;
  if (file.size > Number(maxBytes)) {
    event.preventDefault();
    showTrouble(`${file.name} is larger than the limit of ${maxWords}.`);
    return;
  }
  Object.assign(part("progress"), { value: 0, hidden: false });
  event.detail.xhr.upload.addEventListener("progress", ({ loaded, total }) => {
    part("progress").value = loaded / total;
  });
});

document.addEventListener("htmx:beforeSwap", (event) => {
  const { xhr } = event.detail;
  if (xhr.status === 200 && new URL(xhr.responseURL).pathname !== location.pathname) {
    event.preventDefault(); // the session has ended, and this is the sign-in page
    location.assign(xhr.responseURL);
  }
});

document.addEventListener("htmx:sendError", () => showTrouble("The connection was lost. Please send the zip again."));
document.addEventListener("htmx:responseError", ({ detail }) =>
  showTrouble(`The site could not take the upload (error ${detail.xhr.status}). Reload the page and try again.`),
);
