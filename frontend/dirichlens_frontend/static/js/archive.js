/** Import an experiment that another server exported. */

import { attempt } from "./forms.js";
import { url } from "./requests.js";
import { acceptDrops, transfer } from "./transfer.js";

/** @param {HTMLFormElement} form */
export function mount(form) {
  acceptDrops(/** @type {HTMLInputElement} */ (form.querySelector("[name=file]")));
  form.addEventListener("change", () =>
    attempt(form, async () => {
      const body = new FormData(form);
      form.reset();
      const { id } = await transfer(
        "/api/v1/experiments/import",
        body,
        /** @type {Element} */ (form.querySelector(".meter")),
      );
      location.assign(url(`/experiments/${id}`));
    }),
  );
}
