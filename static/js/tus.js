// A client of the tus protocol: sends a file from wherever the server says that it has got to, for as long as it takes.
class Refusal extends Error {}

class Transfer {
  static PIECE = 16 * 2 ** 20;
  static SILENCE_MS = 45_000;

  constructor(headers, report) {
    Object.assign(this, { headers: { ...headers, "Tus-Resumable": "1.0.0" }, report, paused: false });
  }

  pause() {
    this.paused = true;
    this.xhr?.abort();
  }

  // Tries again for ever after a lost connection or a server's fault, and throws a Refusal at any other error.
  async patiently(step) {
    for (let seconds = 1; !this.paused; seconds = Math.min(2 * seconds, 15)) {
      try {
        return await step();
      } catch (error) {
        if (error instanceof Refusal) throw error;
        if (this.paused) break;
        this.report({ waiting: true });
        await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
      }
    }
    throw new Refusal();
  }

  request(method, url, headers = {}, body = null, onProgress = () => {}) {
    return new Promise((resolve, reject) => {
      const xhr = (this.xhr = new XMLHttpRequest());
      let timer;
      const alive = () => {
        clearTimeout(timer);
        timer = setTimeout(() => xhr.abort(), Transfer.SILENCE_MS);
      };
      xhr.open(method, url);
      xhr.responseType = "json";
      for (const [name, value] of Object.entries({ ...this.headers, ...headers })) xhr.setRequestHeader(name, value);
      xhr.upload.onprogress = ({ loaded }) => (alive(), onProgress(loaded));
      xhr.onloadend = () => {
        clearTimeout(timer);
        const { status, response } = xhr;
        if (status >= 200 && status < 300) resolve(xhr);
        else if (status === 0 || status >= 500 || (method !== "POST" && [409, 429].includes(status))) reject(new Error());
        else if (status === 401) reject(new Refusal("You are signed out. Sign in again, and choose the same file to go on."));
        else reject(new Refusal(response?.detail ?? `The site refused the upload (error ${status}). Reload and try again.`));
      };
      alive();
      xhr.send(body);
    });
  }

  async create(endpoint, size, metadata) {
    const encoded = Object.entries(metadata).map(([key, text]) => `${key} ${base64(new TextEncoder().encode(text))}`);
    const headers = { "Upload-Length": size, "Upload-Metadata": encoded.join(",") };
    return (await this.request("POST", endpoint, headers)).getResponseHeader("Location");
  }

  async send(url, file) {
    let offset = null;
    while (offset !== file.size) {
      offset = await this.patiently(async () => {
        const from = offset;
        offset = null; // unknown, should this step fail
        const xhr = from === null ? await this.request("HEAD", url) : await this.#patch(url, file, from);
        return Number(xhr.getResponseHeader("Upload-Offset"));
      });
      this.report({ sent: offset });
    }
  }

  async #patch(url, file, from) {
    const headers = { "Upload-Offset": from, "Content-Type": "application/offset+octet-stream" };
    const piece = await bytesOf(file, from, from + Transfer.PIECE);
    return this.request("PATCH", url, headers, piece, (loaded) => this.report({ sent: from + loaded }));
  }
}

async function bytesOf(file, start, end) {
  try {
    return new Uint8Array(await file.slice(start, end).arrayBuffer());
  } catch {
    throw new Refusal(`${file.name} cannot be read. If it is a folder, zip it first; if it has changed, choose it again.`);
  }
}

function base64(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}
