/** Upload a user's own images or text from a study's form, and choose them. */

import { prepare } from "./actions.js";
import { refresh } from "./live.js";
import { Problem, send } from "./requests.js";
import { onFiles, transfer } from "./transfer.js";

/** @param {HTMLElement} section */
export function mount(section) {
  const input = /** @type {HTMLInputElement} */ (section.querySelector("[type=file]"));
  const labelled = /** @type {HTMLInputElement | null} */ (section.querySelector("[data-labelled]"));
  const named = /** @type {HTMLSelectElement} */ (input.form?.querySelector("[name=dataset]"));
  /** @param {string} which @returns {HTMLInputElement | null} */
  const choice = (which) => section.querySelector(`[type=radio]${which}`);
  /** The file that was chosen last, and the data set that it became. @type {{file: File, id?: string} | undefined} */
  let latest;

  const showChoice = () => (named.disabled = !choice("[value=null]:checked"));

  function upload() {
    const chosen = latest;
    if (!chosen) return;
    // Until the file is there, the form names no data, and so cannot start a study on other data.
    Object.assign(choice(":checked") ?? {}, { checked: false });
    showChoice();
    prepare(section, async (superseded) => {
      const fields = { file: chosen.file, kind: section.dataset.kind, labelled: labelled?.checked };
      const earlier = chosen.id;
      chosen.id = (await transfer("/api/v1/datasets", Object.entries(fields), section, superseded)).id;
      if (earlier && choice(`[value='"${earlier}"']`)) await send("DELETE", `/api/v1/datasets/${earlier}`);
      await refresh();
      const added = choice(`[value='"${chosen.id}"']`);
      if (!added) throw new Problem("The file was uploaded. Reload the page to choose it.");
      if (!choice(":checked")) added.checked = true;
    });
  }

  onFiles(input, ([file]) => {
    latest = { file };
    upload();
  });
  labelled?.addEventListener("change", upload);
  section.addEventListener("change", showChoice);
  showChoice();
}
