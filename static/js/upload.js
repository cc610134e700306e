// Makes the upload form resumable, adds drag and drop, and checks the archive's file list before it is sent.
// The form also works without this script. `Transfer`, `Refusal` and `readBytes` come from tus.js.

const HEAD_BYTES = 512;
const FIRST_TAIL_BYTES = 2 ** 17;
const RESUMABLE_STATES = ["receiving", "checking", "checked"];

const form = document.getElementById("upload-form");

let transfer;
let warnedResumeKey; // the file and board whose hints have been shown once

// ---- The parts of the form ----

function formPart(selector) {
  return form.querySelector(selector);
}

function fileInput() {
  return formPart("input[type=file]");
}

// The benchmark and language of each board in the form's menu.
function readDestinations() {
  return JSON.parse(formPart("#destinations").textContent);
}

// An empty text hides the element.
function showText(selector, text) {
  const element = formPart(selector);
  element.textContent = text;
  element.hidden = !text;
}

function setBusy(busy) {
  for (const control of form.querySelectorAll("select, input[type=file], button:not([data-pause])")) {
    control.disabled = busy;
  }
  formPart("[data-pause]").hidden = !busy;

  if (busy) {
    for (const oldNotice of form.querySelectorAll("[data-unfinished], .field .notice, [data-preflight] p")) {
      oldNotice.remove();
    }
    showText("[data-error]", "");
    showText("[data-status]", "Checking the file names...");
  }
}

// ---- Progress ----

function megabytes(bytes) {
  return (bytes / 1e6).toLocaleString("en", { maximumFractionDigits: bytes < 1e7 ? 1 : 0 });
}

// Returns the function that a Transfer reports to. The speed is measured afresh after each lost connection.
function progressReporter(file) {
  let firstReport;

  return ({ sent, waiting }) => {
    if (waiting) {
      firstReport = undefined;
      showText("[data-status]", "The connection is lost. Trying again; what has arrived is kept.");
      return;
    }

    firstReport ??= { sent, time: Date.now() };
    const seconds = (Date.now() - firstReport.time) / 1000;
    const bytesSince = sent - firstReport.sent;

    let status = `${megabytes(sent)} of ${megabytes(file.size)} MB sent`;
    if (seconds > 3 && bytesSince > 0) {
      const minutesLeft = ((file.size - sent) * seconds) / bytesSince / 60;
      status += `, about ${Math.ceil(minutesLeft)} min left`;
    }

    const progressBar = formPart("progress");
    progressBar.value = sent / file.size;
    progressBar.hidden = false;
    showText("[data-status]", status);
  };
}

// ---- The preflight check ----

// Has the server check the archive's file list. A zip keeps that list at its end, so only the first and last bytes
// are sent. If the list is longer than the tail that was sent, the server says how much it needs.
async function preflight(file, destination, tailBytes = FIRST_TAIL_BYTES) {
  const body = new FormData();
  for (const [key, value] of Object.entries({ ...destination, filename: file.name, size: file.size })) {
    body.set(key, value);
  }
  body.set("head", new Blob([await readBytes(file, 0, HEAD_BYTES)]), "head");
  body.set("tail", new Blob([await readBytes(file, -tailBytes)]), "tail");

  const { response } = await transfer.request("POST", `${form.dataset.api}glance/`, {}, body);
  if (response.tail_needed > tailBytes) {
    return preflight(file, destination, response.tail_needed);
  }
  return response.report;
}

function createNotice(kind, text) {
  const notice = document.createElement("p");
  notice.className = `notice small ${kind}`;
  notice.textContent = text;
  return notice;
}

function modelNotice({ name, matched, expected, missing }) {
  let text = `${name}: found ${matched} of ${expected} outputs.`;
  if (missing.length) {
    const examples = missing.slice(0, 5).join(", ");
    text += missing.length > 5 ? ` Missing: ${examples} and more.` : ` Missing: ${examples}.`;
  }
  return createNotice(matched < expected ? "warn" : "good", text);
}

function showPreflightReport(report) {
  const problems = [...report.models.flatMap((model) => model.problems), ...report.problems];
  const problemNotices = problems.slice(0, 3).map(({ path, reason }) => createNotice("warn", `${path} ${reason}.`));
  const otherNotices = report.notices.map((text) => createNotice("warn", text));
  formPart("[data-preflight]").replaceChildren(...report.models.map(modelNotice), ...problemNotices, ...otherNotices);
}

// ---- Sending ----

// Returns the address to send the file to: that of an earlier upload of the same file, or that of a new one.
async function findOrCreateUpload(file, destination) {
  const resumeKey = JSON.stringify([Object.values(destination), file.size, file.lastModified, file.name.slice(-60)]);
  const query = new URLSearchParams({ resume_key: resumeKey });
  const { response } = await transfer.request("GET", `${form.dataset.api}?${query}`);
  const earlier = response.results.find(({ state }) => RESUMABLE_STATES.includes(state));
  if (earlier) {
    return `${form.dataset.tus}${earlier.id}/`;
  }

  const report = await preflight(file, destination);
  if (report) {
    showPreflightReport(report);
  }
  if (report?.hints.length && warnedResumeKey !== resumeKey) {
    warnedResumeKey = resumeKey;
    throw new Refusal(`${report.hints.join("\n")}\nIf the files are right as they are, press the button again.`);
  }

  return transfer.create(form.dataset.tus, file.size, { ...destination, filename: file.name, resume_key: resumeKey });
}

async function upload(event) {
  event.preventDefault();

  const [file] = fileInput().files;
  const destination = readDestinations()[form.board.value];
  if (form.dataset.addsTo) {
    destination.adds_to = form.dataset.addsTo;
  }

  transfer = new Transfer({ "X-CSRFToken": form.csrfmiddlewaretoken.value }, progressReporter(file));
  setBusy(true);
  try {
    const url = await transfer.withRetries(() => findOrCreateUpload(file, destination));
    await transfer.send(url, file);

    const uploadId = url.split("/").at(-2);
    location.assign(`${form.dataset.pages}${uploadId}/`);
  } catch (error) {
    showText("[data-error]", error.message);
    showText("[data-status]", transfer.paused ? "Paused. Press the button to go on." : "");
  }
  setBusy(false);
}

// ---- Choosing a file ----

// A file that is partly uploaded goes on only under the benchmark that it was sent to.
function selectBoardOfUnfinished() {
  const [file] = fileInput().files;
  const unfinished = [...form.querySelectorAll("[data-unfinished]")].map((notice) => notice.dataset);
  const earlier = unfinished.findLast(({ name, size }) => name === file?.name && Number(size) === file.size);
  if (!earlier) {
    return;
  }

  for (const [board, { benchmark, language }] of Object.entries(readDestinations())) {
    if (benchmark === earlier.benchmark && language === earlier.language) {
      form.board.value = board;
      return;
    }
  }
}

function handleDrag(event) {
  event.preventDefault();
  form.classList.toggle("dropping", event.type === "dragover");

  const input = fileInput();
  if (event.type === "drop" && !input.disabled && event.dataTransfer.files.length) {
    input.files = event.dataTransfer.files;
    selectBoardOfUnfinished();
  }
}

// The page has no form while no benchmark is open for uploads.
if (form) {
  form.addEventListener("submit", upload);
  formPart("[data-pause]").addEventListener("click", () => transfer.pause());
  fileInput().addEventListener("change", selectBoardOfUnfinished);

  formPart("[data-drop]").hidden = false;
  for (const eventName of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(eventName, handleDrag);
  }
}
