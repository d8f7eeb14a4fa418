/** Upload activations, then show what was read above the form that analyses it. */

import { changes } from "./fields.js";
import { attempt } from "./forms.js";
import { fetchDocument } from "./live.js";
import { getJson, send, url } from "./requests.js";
import { mount as mountStarter } from "./starter.js";
import { acceptDrops, transfer } from "./transfer.js";

/** @param {HTMLFormElement} form */
function bodyOf(form) {
  const body = new FormData();
  for (const input of /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[type=file]"))) {
    for (const file of input.files ?? []) body.append(input.name, file);
  }
  for (const [name, value] of Object.entries(changes(form))) {
    for (const item of [value ?? []].flat()) body.append(name, item);
  }
  return body;
}

/** @param {HTMLFormElement} form */
export function mount(form) {
  const files = /** @type {HTMLInputElement} */ (form.querySelector("[name=file]"));
  const result = /** @type {HTMLElement} */ (document.getElementById("uploaded"));
  /** What the chosen files were last read as. @type {{id: string, experiment_id: string}[]} */
  let earlier = [];

  /** A second reading of the same files replaces the first, unless that one is already in use. */
  async function discard() {
    for (const { id } of earlier) {
      if (!(await getJson(`/api/v1/analyses?representation_id=${id}`)).total)
        await send("DELETE", `/api/v1/representations/${id}`);
    }
    const experiment = earlier[0]?.experiment_id;
    if (!experiment || form.dataset.into) return;
    if (!(await getJson(`/api/v1/representations?experiment_id=${experiment}`)).total)
      await send("DELETE", `/api/v1/experiments/${experiment}`);
  }

  async function upload() {
    const names = [...(files.files ?? [])].map((file) => file.name);
    if (!names.length) return files.click();
    form.querySelector("[data-names]")?.replaceChildren(names.join(", "));
    form.classList.add("chosen");
    result.replaceChildren();
    await discard();
    earlier = [];
    const meter = /** @type {Element} */ (form.querySelector(".meter"));
    const { representations } = await transfer("/api/v1/representations", bodyOf(form), meter);
    earlier = representations;

    const page = await fetchDocument(url(`/experiments/${representations[0].experiment_id}/analyse`));
    result.replaceChildren(/** @type {Element} */ (page.getElementById("starter")));
    mountStarter(/** @type {HTMLElement} */ (result.firstElementChild));
    result.querySelector("h2")?.focus();
  }

  acceptDrops(files);
  // Otherwise choosing a file again, after mending it, would not count as a change.
  files.addEventListener("click", () => (files.value = ""));
  files.addEventListener("change", () => {
    if (!files.files?.length) return;
    earlier = [];
    attempt(form, upload);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, upload);
  });
}
