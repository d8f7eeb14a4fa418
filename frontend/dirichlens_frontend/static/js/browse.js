/** The list's search and sort: they change the address, and the list follows. */

import { refresh } from "./live.js";
import { throttle } from "./throttle.js";
import { queryOf, view } from "./view.js";

/** @param {HTMLFormElement} form */
export function mount(form) {
  const search = throttle(() => {
    for (const [name, value] of queryOf(form)) view.set(name, value || null);
    view.set("page", null);
    return refresh();
  }, 200);
  form.addEventListener("input", search);
  form.addEventListener("submit", (event) => event.preventDefault());
}
