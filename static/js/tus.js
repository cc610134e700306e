// A client of tus, the protocol for resumable uploads. It sends a file in pieces, from the offset that the server
// reports, and keeps trying through lost connections. upload.js uses `Transfer`, `Refusal` and `readBytes`.

// An error that trying again would not mend. Its message is shown to the user.
class Refusal extends Error {}

class Transfer {
  static PIECE = 16 * 2 ** 20; // bytes in one request
  static SILENCE_MS = 45_000; // a request that makes no progress for this long is given up
  static MAX_RETRY_SECONDS = 15;

  // `report` is called with `{ sent }` as bytes go out, and with `{ waiting: true }` before each retry.
  constructor(headers, report) {
    this.headers = { ...headers, "Tus-Resumable": "1.0.0" };
    this.report = report;
    this.paused = false;
  }

  pause() {
    this.paused = true;
    this.xhr?.abort();
  }

  // Runs `step` until it succeeds, with growing waits in between. A Refusal or a pause ends the attempts.
  async withRetries(step) {
    let waitSeconds = 1;
    while (!this.paused) {
      try {
        return await step();
      } catch (error) {
        if (error instanceof Refusal) {
          throw error;
        }
      }
      if (this.paused) {
        break;
      }

      this.report({ waiting: true });
      await new Promise((resolve) => setTimeout(resolve, 1000 * waitSeconds));
      waitSeconds = Math.min(2 * waitSeconds, Transfer.MAX_RETRY_SECONDS);
    }
    throw new Refusal(); // a pause needs no message
  }

  // Sends one request, and resolves to its XMLHttpRequest. Unlike fetch, that reports the progress of an upload.
  request(method, url, headers = {}, body = null, onProgress = () => {}) {
    return new Promise((resolve, reject) => {
      const xhr = new XMLHttpRequest();
      this.xhr = xhr;

      let timeout;
      const restartTimeout = () => {
        clearTimeout(timeout);
        timeout = setTimeout(() => xhr.abort(), Transfer.SILENCE_MS);
      };

      xhr.open(method, url);
      xhr.responseType = "json";
      for (const [name, value] of Object.entries({ ...this.headers, ...headers })) {
        xhr.setRequestHeader(name, value);
      }

      xhr.upload.onprogress = ({ loaded }) => {
        restartTimeout();
        onProgress(loaded);
      };
      xhr.onloadend = () => {
        clearTimeout(timeout);
        if (xhr.status >= 200 && xhr.status < 300) {
          resolve(xhr);
        } else {
          reject(requestError(method, xhr));
        }
      };

      restartTimeout();
      xhr.send(body);
    });
  }

  // Announces an upload to the server, and returns the address to send it to.
  async create(endpoint, size, metadata) {
    const pairs = Object.entries(metadata).map(([key, text]) => `${key} ${base64(text)}`);
    const headers = { "Upload-Length": size, "Upload-Metadata": pairs.join(",") };

    const xhr = await this.request("POST", endpoint, headers);
    return xhr.getResponseHeader("Location");
  }

  // Sends the rest of the file. The offset is null while it is unknown, and then the server is asked for it.
  async send(url, file) {
    let offset = null;
    while (offset !== file.size) {
      offset = await this.withRetries(async () => {
        const start = offset;
        offset = null; // unknown, should this step fail

        const xhr = start === null ? await this.request("HEAD", url) : await this.#sendPiece(url, file, start);
        return Number(xhr.getResponseHeader("Upload-Offset"));
      });
      this.report({ sent: offset });
    }
  }

  async #sendPiece(url, file, start) {
    const headers = { "Upload-Offset": start, "Content-Type": "application/offset+octet-stream" };
    const piece = await readBytes(file, start, start + Transfer.PIECE);
    return this.request("PATCH", url, headers, piece, (loaded) => this.report({ sent: start + loaded }));
  }
}

// The error of a failed request: a plain Error if it is worth trying again, and a Refusal if it is not.
function requestError(method, { status, response }) {
  const connectionLost = status === 0;
  const serverFailed = status >= 500;
  const mustWait = method !== "POST" && [409, 429].includes(status);
  if (connectionLost || serverFailed || mustWait) {
    return new Error();
  }

  if (status === 401) {
    return new Refusal("You are signed out. Sign in again, and choose the same file to go on.");
  }
  return new Refusal(response?.detail ?? `The site refused the upload (error ${status}). Reload and try again.`);
}

async function readBytes(file, start, end) {
  try {
    return new Uint8Array(await file.slice(start, end).arrayBuffer());
  } catch {
    throw new Refusal(
      `${file.name} cannot be read. If it is a folder, zip it first; if it has changed, choose it again.`,
    );
  }
}

// Encodes the text's UTF-8 bytes, since btoa alone takes only Latin-1.
function base64(text) {
  const bytes = new TextEncoder().encode(text);
  const characters = Array.from(bytes, (byte) => String.fromCharCode(byte));
  return btoa(characters.join(""));
}
