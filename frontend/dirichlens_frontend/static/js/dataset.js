/** Upload a user's own images or text from a study's form, and choose them. */

import { Problem } from "./requests.js";
import { transfer } from "./transfer.js";

/** @param {HTMLElement} section */
export function mount(section) {
  const input = /** @type {HTMLInputElement} */ (section.querySelector("[type=file]"));
  const labelled = /** @type {HTMLInputElement | null} */ (section.querySelector("[data-labelled]"));
  const choice = /** @type {HTMLSelectElement} */ (section.querySelector("select"));
  const [error, notes] = ["[data-refusal]", "[data-notices]"].map((slot) => section.querySelector(slot));

  input.addEventListener("change", async () => {
    if (!input.files?.length) return;
    const body = new FormData();
    body.append("file", input.files[0]);
    if (labelled?.checked) body.append("labelled", "true");
    error?.replaceChildren();
    try {
      const dataset = await transfer(
        "/api/v1/datasets",
        body,
        /** @type {Element} */ (section.querySelector(".meter")),
      );
      choice.add(
        new Option(
          `${dataset.name} (${dataset.examples.toLocaleString()})`,
          JSON.stringify(dataset.id),
          false,
          true,
        ),
      );
      notes?.replaceChildren(dataset.notices.join(" "));
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      error?.replaceChildren(problem.message);
    }
    input.value = "";
  });
}
