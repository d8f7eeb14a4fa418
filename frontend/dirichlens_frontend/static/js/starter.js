/** Start one kind of analysis on the ticked representations. */

import { changes } from "./fields.js";
import { attempt } from "./forms.js";
import { fetchDocument } from "./live.js";
import { Problem, send, url } from "./requests.js";

/** @param {HTMLElement} starter */
export function mount(starter) {
  const form = /** @type {HTMLFormElement} */ (starter.querySelector("form"));
  const boxes = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name=representation]")]);
  const settings = () => /** @type {HTMLElement} */ (form.querySelector("#settings"));

  async function start() {
    const ticked = boxes.filter((box) => box.checked);
    if (!ticked.length) throw new Problem("Tick at least one representation.");
    const body = changes(settings());
    const ids = ticked.map((box) => box.value);
    if ("together" in settings().dataset || ids.length === 1) {
      const { id } = await send("POST", "/api/v1/analyses", { ...body, representation_ids: ids });
      return location.assign(url(`/analyses/${id}`));
    }
    const experiment = `/experiments/${starter.dataset.experiment}`;
    if (ticked.length === boxes.length) await send("POST", `/api/v1${experiment}/analyses`, body);
    else {
      for (const box of ticked) {
        await send("POST", "/api/v1/analyses", { ...body, representation_id: box.value });
        // If a later one is refused, trying again must not start this one twice.
        box.checked = false;
      }
    }
    location.assign(url(experiment));
  }

  /** The kind and the preset decide which fields there are and what they hold. */
  async function switchSettings() {
    const address = new URL(url(`/experiments/${starter.dataset.experiment}/analyse`), location.href);
    for (const name of ["kind", "preset"])
      address.searchParams.set(name, String(new FormData(form).get(`switch-${name}`) ?? ""));
    const focused = /** @type {HTMLInputElement} */ (document.activeElement);
    settings().replaceWith(
      /** @type {Element} */ ((await fetchDocument(address.href)).getElementById("settings")),
    );
    /** @type {HTMLElement | null} */ (form.querySelector(`[name="${focused.name}"]:checked`))?.focus();
  }

  form.addEventListener("change", ({ target }) => {
    const control = /** @type {HTMLInputElement} */ (target);
    if (control.name.startsWith("switch-")) attempt(form, switchSettings);
    if (control.name === "every") for (const box of boxes) box.checked = control.checked;
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, start);
  });
}
