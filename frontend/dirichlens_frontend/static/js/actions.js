/**
 * The order of what users set going. An action, such as Start, runs once at a time. A preparation, such as an
 * upload, gives way to a later one, and every action waits for it.
 */

import { clearProblems, showProblem } from "./fields.js";
import { Problem, url } from "./requests.js";
import { toast } from "./toast.js";

/** @type {Map<Element, {stop: AbortController, succeeded: Promise<boolean>}>} */
const preparations = new Map();

/** Run `task`, and show a refusal in `part`. @param {Element} part @param {() => Promise<unknown>} task */
export async function succeeds(part, task) {
  clearProblems(part);
  try {
    await task();
    return true;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (!showProblem(part, error)) toast(error.message);
    return false;
  }
}

/** @param {Element} part @param {(superseded: AbortSignal) => Promise<void>} task */
export async function prepare(part, task) {
  const [earlier, stop] = [preparations.get(part), new AbortController()];
  earlier?.stop.abort();
  const succeeded = Promise.allSettled([earlier?.succeeded])
    .then(() => !stop.signal.aborted && succeeds(part, () => task(stop.signal)))
    .finally(() => stop.signal.aborted || preparations.delete(part));
  preparations.set(part, { stop, succeeded });
  await succeeded;
}

/** Whether all that is being prepared goes well. */
async function prepared() {
  while (preparations.size) {
    const outcomes = await Promise.all([...preparations.values()].map(({ succeeded }) => succeeded));
    if (outcomes.includes(false)) return false;
  }
  return true;
}

/** @param {HTMLFormElement} form @param {() => Promise<void>} task */
export async function attempt(form, task) {
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  try {
    if (await prepared()) await succeeds(form, task);
  } finally {
    form.ariaBusy = null;
  }
}

/**
 * Go to another page. This one stays usable until that one arrives, so the action that waits here must not
 * end, unless Back brings the page out of the browser's cache.
 * @param {string} path @returns {Promise<void>}
 */
export function leave(path) {
  location.assign(url(path));
  return new Promise((resolve) => addEventListener("pageshow", () => resolve(), { once: true }));
}
