/** Choosing files, and sending them with progress: `fetch` cannot report that. */

import { FROM_A_PAGE, Problem, problemOf, UNREACHABLE, url } from "./requests.js";

/**
 * The server stores nothing of a request that was cancelled, even if it has all of the files by then.
 * @param {string} path @param {[string, any][]} fields a list gives its items, and null nothing
 * @param {Element} part holds the `meter` macro, which shows while the request lasts
 * @param {AbortSignal} [signal] @returns {Promise<any>}
 */
export async function transfer(path, fields, part, signal) {
  const body = new FormData();
  for (const [name, value] of fields) for (const item of [value ?? []].flat()) body.append(name, item);
  const meter = /** @type {HTMLElement} */ (part.querySelector(".meter"));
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
  signal?.addEventListener("abort", () => request.abort());

  bar.value = 0;
  say("Uploading…");
  meter.hidden = false;
  try {
    await new Promise((resolve, reject) => {
      request.onload = resolve;
      request.onerror = () =>
        reject(
          new Problem(`${UNREACHABLE} Or a file is too large for it, or has changed since it was chosen.`),
        );
      request.onabort = () => reject(new Problem("The upload was cancelled."));
      request.open("POST", url(path));
      request.setRequestHeader(...FROM_A_PAGE);
      request.send(body);
    });
  } finally {
    if (meter.contains(document.activeElement))
      /** @type {HTMLElement} */ (part.querySelector("[type=file]")).focus();
    meter.hidden = true;
  }
  if (request.status >= 400)
    throw await problemOf(new Response(request.responseText, { status: request.status }));
  return JSON.parse(request.responseText);
}

/**
 * Hear of the files that are chosen in `input` or, if it is in a drop zone, dropped anywhere on the page.
 * @param {HTMLInputElement} input @param {(files: File[]) => void} listener
 */
export function onFiles(input, listener) {
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    // Otherwise choosing a file again, after mending it, would not count as a change.
    input.value = "";
    if (files.length) listener(files);
  });
  const zone = input.closest(".dropzone");
  if (!zone) return;
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.add("over");
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || zone.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    listener([...event.dataTransfer.files]);
  });
}
