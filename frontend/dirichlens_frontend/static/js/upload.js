/** Upload activations, then show what was read above the form that analyses it. */

import { prepare } from "./actions.js";
import { changes, restore } from "./fields.js";
import { fetchDocument } from "./live.js";
import { url } from "./requests.js";
import { mount as mountStarter } from "./starter.js";
import { onFiles, transfer } from "./transfer.js";

/** @param {File[]} files */
const namesOf = (files) => files.map(({ name }) => name).join(", ");

/** @param {HTMLFormElement} form */
export function mount(form) {
  const [picker, labels] = /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[type=file]"));
  const result = /** @type {HTMLElement} */ (document.getElementById("uploaded"));
  /** @type {File[]} */
  let files = [];
  /** What those files were last read as. @type {{id: string, experiment_id: string}[]} */
  let read = [];
  /** The options that were set since the last reading began. @type {Set<EventTarget | null>} */
  const touched = new Set();

  /** The settings below what was read stay as the user has them. @param {Document} page */
  function show(page) {
    const [shown, fresh] = [document, page].map((each) => each.getElementById("read"));
    if (shown && fresh) shown.replaceWith(fresh);
    else mountStarter(result.appendChild(/** @type {HTMLElement} */ (page.getElementById("starter"))));
    result.hidden = false;
    result.querySelector("h2")?.focus();
  }

  function upload() {
    const fields = { file: files, labels_file: [...(labels.files ?? [])], ...changes(form) };
    touched.clear();
    prepare(form, async (superseded) => {
      const again = read.length
        ? { experiment_id: read[0].experiment_id, replaces: read.map(({ id }) => id) }
        : {};
      const entries = Object.entries({ ...fields, ...again });
      read = (await transfer("/api/v1/representations", entries, form, superseded)).representations;
      const [{ id, experiment_id }] = read;
      const page = await fetchDocument(url(`/experiments/${experiment_id}/analyse?since=${id}`));
      if (!superseded.aborted) show(page);
    });
  }

  onFiles(picker, (chosen) => {
    // Options belong to the files that they were set for, which may come again once they are mended.
    const mended = !read.length && namesOf(chosen) === namesOf(files);
    if (!mended) restore(form, (control) => !touched.has(control));
    [files, read] = [chosen, []];
    form.querySelector("[data-names]")?.replaceChildren(namesOf(files));
    form.classList.add("chosen");
    result.hidden = true;
    upload();
  });
  form.addEventListener("input", ({ target }) => touched.add(target));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (files.length) upload();
    else picker.click();
  });
}
