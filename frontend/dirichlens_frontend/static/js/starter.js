/** Start one kind of analysis on the ticked representations. */

import { attempt, leave, prepare } from "./actions.js";
import { changes, restore } from "./fields.js";
import { fetchDocument, keepingFocus } from "./live.js";
import { Problem, send, url } from "./requests.js";
import { view } from "./view.js";

/** @param {HTMLElement} starter */
export function mount(starter) {
  const form = /** @type {HTMLFormElement} */ (starter.querySelector("form"));
  // Another reading replaces the one section, and another kind the other.
  const read = () => /** @type {HTMLElement} */ (form.querySelector("#read"));
  const settings = () => /** @type {HTMLElement} */ (form.querySelector("#settings"));
  const experiment = () => `/experiments/${read().dataset.experiment}`;
  const boxes = () => /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name=representation]")]);

  async function start() {
    const ids = boxes().flatMap((box) => (box.checked ? [box.value] : []));
    if (!ids.length) throw new Problem("Tick at least one representation.");
    const body = { ...changes(settings()), representation_ids: ids };
    if ("together" in settings().dataset || ids.length === 1)
      return leave(`/analyses/${(await send("POST", "/api/v1/analyses", body)).id}`);
    await send("POST", `/api/v1${experiment()}/analyses`, body);
    await leave(experiment());
  }

  /** The kind and the preset decide which fields there are and what they hold. @param {AbortSignal} superseded */
  async function switchSettings(superseded) {
    const address = new URL(url(`${experiment()}/analyse`), location.href);
    for (const name of ["kind", "preset"])
      address.searchParams.set(name, String(new FormData(form).get(`switch-${name}`) ?? ""));
    const page = await fetchDocument(address.href).catch((error) => {
      // The switches must not name other settings than those that Start would send.
      restore(form, ({ name }) => name.startsWith("switch-"));
      throw error;
    });
    if (superseded.aborted) return;
    keepingFocus(form, () =>
      settings().replaceWith(/** @type {Element} */ (page.getElementById("settings"))),
    );
    if (address.pathname === location.pathname)
      for (const [name, value] of address.searchParams) view.set(name, value || null);
  }

  form.addEventListener("change", ({ target }) => {
    const control = /** @type {HTMLInputElement} */ (target);
    if (control.name.startsWith("switch-")) prepare(form, switchSettings);
    if (control.name === "every") for (const box of boxes()) box.checked = control.checked;
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, start);
  });
}
