/**
 * Forms that call the API, and the dialogs around them. Listeners sit on the document, so they also serve
 * what live updates bring in.
 *
 *   <form data-action="/api/v1/..." [data-method] [data-then="/analyses/{id}"]>   sends its changed fields
 *   <button data-open="id">, <button data-close>, <button data-copy="id">
 */

import { changes, clearProblems, showProblem } from "./fields.js";
import { Problem, send, url } from "./requests.js";
import { toast } from "./toast.js";

/**
 * Run a form's request once at a time, and show a refusal in the form.
 * @param {HTMLFormElement} form @param {() => Promise<void>} task
 */
export async function attempt(form, task) {
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  clearProblems(form);
  try {
    await task();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (!showProblem(form, error)) toast(error.message);
  } finally {
    form.ariaBusy = null;
  }
}

/** @param {HTMLFormElement} form @param {import("./page.js").Page} page */
async function submit(form, page) {
  // Not `form.dataset`: a control named "dataset" takes its place.
  const [action, method, then] = ["action", "method", "then"].map((name) =>
    form.getAttribute(`data-${name}`),
  );
  const result = await send(
    method ?? "POST",
    action ?? "",
    form.querySelector("[data-field]") ? changes(form) : undefined,
  );
  if (then === "reload") return location.reload();
  if (then) return location.assign(url(then.replace("{id}", result?.id)));
  form.closest("dialog")?.close();
  page.changed();
}

/** @param {HTMLElement} source */
async function copy(source) {
  // The clipboard is closed to pages on plain HTTP, but a selection can still be copied by hand.
  getSelection()?.selectAllChildren(source);
  if (!navigator.clipboard) return toast("Selected. Copy it with Ctrl+C or ⌘C.");
  await navigator.clipboard.writeText(source.textContent ?? "");
  toast("Copied.");
}

/** @param {import("./page.js").Page} page */
export function serveForms(page) {
  document.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (!form.hasAttribute("data-action")) return;
    event.preventDefault();
    attempt(form, () => submit(form, page));
  });
  document.addEventListener("close", () => page.changed(), { capture: true });
  document.addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest("button") : null;
    if (!button) return;
    const named = document.getElementById(button.dataset.open ?? button.dataset.copy ?? "");
    if (named instanceof HTMLDialogElement) named.showModal();
    else if (named) copy(named).catch((error) => toast(error.message));
    if ("close" in button.dataset) button.closest("dialog")?.close();
  });
}
