/** The search for experiments to draw over this one. */

import { getJson } from "./requests.js";
import { throttle } from "./throttle.js";
import { toast } from "./toast.js";

/** @param {{id: string, name: string, created_at: string}} experiment */
function choice({ id, name, created_at }) {
  const address = new URL(location.href);
  address.searchParams.append("with", id);
  const link = Object.assign(document.createElement("a"), { href: address.href, textContent: name });
  link.append(
    Object.assign(document.createElement("span"), {
      className: "hint",
      textContent: new Date(created_at).toLocaleDateString(),
    }),
  );
  return link;
}

/** @param {HTMLDialogElement} dialog */
export function mount(dialog) {
  const query = /** @type {HTMLInputElement} */ (dialog.querySelector("input"));
  const drawn = dialog.dataset.drawn?.split(" ") ?? [];
  const search = throttle(async () => {
    try {
      const { items } = await getJson(`/api/v1/experiments?limit=30&q=${encodeURIComponent(query.value)}`);
      const others = items.filter((/** @type {any} */ { id }) => !drawn.includes(id));
      dialog
        .querySelector(".choices")
        ?.replaceChildren(...(others.length ? others.map(choice) : ["No other experiment matches."]));
    } catch (error) {
      toast(/** @type {Error} */ (error).message);
    }
  }, 200);
  query.addEventListener("input", search);
  query.addEventListener("focus", search);
}
