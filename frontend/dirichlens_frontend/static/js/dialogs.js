/**
 * Dialogs: <button data-open="id">, <button data-close>, and <button data-copy="id"> for their text.
 *
 * A dialog with a form is a <template>. It is fetched as it opens and dropped as it closes, so it shows neither
 * what has changed since the page was loaded nor what was typed into it before.
 */

import { fetchDocument } from "./live.js";
import { Problem } from "./requests.js";
import { toast } from "./toast.js";

/** @param {string} id */
async function open(id) {
  const shown = document.getElementById(id);
  if (shown instanceof HTMLDialogElement) return shown.showModal();
  const template = (await fetchDocument(location.href)).getElementById(id);
  if (!(template instanceof HTMLTemplateElement)) throw new Problem("That was changed or deleted meanwhile.");
  if (document.querySelector("dialog[open]")) return;
  const dialog = document.body.appendChild(
    /** @type {HTMLDialogElement} */ (template.content.querySelector("dialog")),
  );
  dialog.addEventListener("close", () => dialog.remove());
  dialog.showModal();
}

/** @param {string} id */
async function copy(id) {
  const source = /** @type {HTMLElement} */ (document.getElementById(id));
  // The clipboard is closed to pages on plain HTTP, but a selection can still be copied by hand.
  getSelection()?.selectAllChildren(source);
  if (!navigator.clipboard) return toast("Selected. Copy it with Ctrl+C or ⌘C.");
  await navigator.clipboard.writeText(source.textContent ?? "");
  toast("Copied.");
}

export function serveDialogs() {
  document.addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest("button") : null;
    if (!button) return;
    const { dataset } = button;
    if (dataset.open) open(dataset.open).catch((error) => toast(error.message));
    if (dataset.copy) copy(dataset.copy).catch((error) => toast(error.message));
    if ("close" in dataset) button.closest("dialog")?.close();
  });
}
