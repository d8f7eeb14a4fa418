/** Import experiments that another server exported, one after another. */

import { attempt, leave } from "./actions.js";
import { Problem } from "./requests.js";
import { onFiles, transfer } from "./transfer.js";

/** @param {HTMLFormElement} form */
export function mount(form) {
  /** Archives that are chosen during an import join these. @type {File[]} */
  const waiting = [];

  async function importAll() {
    /** @type {{id: string, name: string}[]} */
    const imported = [];
    try {
      for (; waiting.length; waiting.shift())
        imported.push(await transfer("/api/v1/experiments/import", [["file", waiting[0]]], form));
    } catch (error) {
      const left = waiting.splice(0);
      if (!(error instanceof Problem) || imported.length + left.length === 1) throw error;
      /** @param {{name: string}[]} items */
      const names = (items) => items.map(({ name }) => name).join(", ") || "none";
      throw new Problem(`${error.message} Imported: ${names(imported)}. Not imported: ${names(left)}.`);
    }
    await leave(imported.length > 1 ? "/" : `/experiments/${imported[0].id}`);
  }

  onFiles(/** @type {HTMLInputElement} */ (form.querySelector("[type=file]")), (files) => {
    waiting.push(...files);
    attempt(form, importAll);
  });
}
