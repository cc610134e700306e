// Makes the upload form resumable, with drag and drop and an early look at the paths. It also works without this.
const form = document.getElementById("upload-form");
const part = (selector) => form.querySelector(selector);
const show = (selector, text) => Object.assign(part(selector), { textContent: text, hidden: !text });
const megabytes = (bytes) => (bytes / 1e6).toLocaleString("en", { maximumFractionDigits: bytes < 1e7 ? 1 : 0 });
let transfer;
let doubted; // the file and board whose hints have been shown once

function reporter(file) {
  let first;
  return ({ sent, waiting }) => {
    if (waiting) {
      first = undefined;
      show("[data-status]", "The connection is lost. Trying again; what has arrived is kept.");
      return;
    }
    first ??= { sent, at: Date.now() };
    const seconds = (Date.now() - first.at) / 1000;
    const minutes = ((file.size - sent) * seconds) / (sent - first.sent) / 60;
    const left = seconds > 3 && sent > first.sent ? `, about ${Math.ceil(minutes)} min left` : "";
    Object.assign(part("progress"), { value: sent / file.size, hidden: false });
    show("[data-status]", `${megabytes(sent)} of ${megabytes(file.size)} MB sent${left}`);
  };
}

async function glance(file, destination, tailBytes = 2 ** 17) {
  const body = new FormData();
  for (const [key, value] of Object.entries({ ...destination, filename: file.name, size: file.size })) body.set(key, value);
  body.set("head", new Blob([await bytesOf(file, 0, 512)]), "head");
  body.set("tail", new Blob([await bytesOf(file, -tailBytes)]), "tail");
  const { response } = await transfer.request("POST", `${form.dataset.api}glance/`, {}, body);
  return response.tail_needed > tailBytes ? glance(file, destination, response.tail_needed) : response.report;
}

function showFound(report) {
  const line = (kind, textContent) => Object.assign(document.createElement("p"), { className: `notice small ${kind}`, textContent });
  const problems = [...report.models.flatMap((model) => model.problems), ...report.problems];
  part("[data-found]").replaceChildren(
    ...report.models.map(({ name, matched, expected, missing }) => {
      const lacking = missing.length ? ` Missing: ${missing.slice(0, 5).join(", ")}${missing.length > 5 ? " and more" : ""}.` : "";
      return line(matched < expected ? "warn" : "good", `${name}: found ${matched} of ${expected} outputs.${lacking}`);
    }),
    ...problems.slice(0, 3).map(({ path, reason }) => line("warn", `${path} ${reason}.`)),
  );
}

async function start(file, destination) {
  const resume_key = JSON.stringify([Object.values(destination), file.size, file.lastModified, file.name.slice(-60)]);
  const known = await transfer.request("GET", `${form.dataset.api}?${new URLSearchParams({ resume_key })}`);
  const earlier = known.response.results.find(({ state }) => ["receiving", "checking", "checked"].includes(state));
  if (earlier) return `${form.dataset.tus}${earlier.id}/`;

  const report = await glance(file, destination);
  if (report) showFound(report);
  if (report?.hints.length && doubted !== resume_key) {
    doubted = resume_key;
    throw new Refusal(`${report.hints.join("\n")}\nIf the files are right as they are, press the button again.`);
  }
  return transfer.create(form.dataset.tus, file.size, { ...destination, filename: file.name, resume_key });
}

async function upload(event) {
  event.preventDefault();
  const [file] = part("input[type=file]").files;
  const destination = JSON.parse(part("#destinations").textContent)[form.board.value];
  if (form.dataset.addsTo) destination.adds_to = form.dataset.addsTo;
  transfer = new Transfer({ "X-CSRFToken": form.csrfmiddlewaretoken.value }, reporter(file));
  setBusy(true);
  try {
    const url = await transfer.patiently(() => start(file, destination));
    await transfer.send(url, file);
    location.assign(`${form.dataset.pages}${url.split("/").at(-2)}/`);
  } catch (error) {
    show("[data-trouble]", error.message);
    show("[data-status]", transfer.paused ? "Paused. Press the button to go on." : "");
  }
  setBusy(false);
}

// A file that is partly uploaded goes on only under the benchmark that it was sent to.
function selectBoardOfUnfinished() {
  const [file] = part("input[type=file]").files;
  const notices = [...form.querySelectorAll("[data-unfinished]")].map((notice) => notice.dataset);
  const earlier = notices.findLast(({ name, size }) => name === file?.name && Number(size) === file.size);
  const boards = Object.entries(JSON.parse(part("#destinations").textContent));
  const [board] = boards.find(([, one]) => one.benchmark === earlier?.benchmark && one.language === earlier.language) ?? [];
  if (board) form.board.value = board;
}

function setBusy(busy) {
  for (const control of form.querySelectorAll("select, input[type=file], button:not([data-pause])")) control.disabled = busy;
  part("[data-pause]").hidden = !busy;
  if (busy) {
    for (const old of form.querySelectorAll("[data-unfinished], .field .notice, [data-found] p")) old.remove();
    show("[data-trouble]", "");
    show("[data-status]", "Looking at the paths...");
  }
}

if (form) {
  form.addEventListener("submit", upload);
  part("[data-pause]").addEventListener("click", () => transfer.pause());
  part("input[type=file]").addEventListener("change", selectBoardOfUnfinished);
  part("[data-drop]").hidden = false;
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      event.preventDefault();
      form.classList.toggle("dropping", name === "dragover");
      const input = part("input[type=file]");
      if (name === "drop" && !input.disabled && event.dataTransfer.files.length) {
        input.files = event.dataTransfer.files;
        selectBoardOfUnfinished();
      }
    });
  }
}
