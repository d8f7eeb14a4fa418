/** Sending files, with progress: `fetch` cannot report that. */

import { Problem, problemOf, UNREACHABLE, url } from "./requests.js";

/**
 * @param {string} path @param {FormData} body
 * @param {Element} meter holds a `progress`, a `p` and a button that cancels; it shows while the request lasts
 * @returns {Promise<any>}
 */
export async function transfer(path, body, meter) {
  const bar = /** @type {HTMLProgressElement} */ (meter.querySelector("progress"));
  /** @param {string} words */
  const say = (words) => meter.querySelector("p")?.replaceChildren(words);
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => {
    bar.value = loaded / total;
    say(`Uploading… ${(loaded / 1e6).toFixed(1)} of ${(total / 1e6).toFixed(1)} MB`);
  };
  request.upload.onload = () => say("Reading…");
  /** @type {HTMLElement} */ (meter.querySelector("button")).onclick = () => request.abort();

  bar.value = 0;
  say("Uploading…");
  meter.removeAttribute("hidden");
  try {
    await new Promise((resolve, reject) => {
      request.onload = resolve;
      request.onerror = () =>
        reject(new Problem(`${UNREACHABLE} It may also have refused a file this large.`));
      request.onabort = () => reject(new Problem("The upload was cancelled."));
      request.open("POST", url(path));
      request.send(body);
    });
  } finally {
    meter.setAttribute("hidden", "");
  }
  if (request.status >= 400)
    throw await problemOf(new Response(request.responseText, { status: request.status }));
  return JSON.parse(request.responseText);
}

/** Let files be dropped anywhere on the page, as if chosen in `input`. @param {HTMLInputElement} input */
export function acceptDrops(input) {
  const zone = input.closest(".dropzone");
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone?.classList.add("over");
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || zone?.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    zone?.classList.remove("over");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
