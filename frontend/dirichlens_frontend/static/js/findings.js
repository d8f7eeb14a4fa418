/** An experiment's findings. They take longer than its page, so they are fetched apart. */

import { getJson, Problem } from "./requests.js";
import { element, part } from "./restaurant/element.js";
import { whileEmpty } from "./states.js";

const AT_FIRST = 4;

/** Fill what the `findings` macro made. @param {HTMLElement} root @param {string[]} findings */
export function showFindings(root, findings) {
  const [first, rest] = root.querySelectorAll("ul");
  const items = findings.map((finding) => element("li", {}, finding));
  const more = items.length > AT_FIRST + 1 ? items.splice(AT_FIRST) : [];
  first.replaceChildren(...items);
  rest.replaceChildren(...more);
  part(root, "details").hidden = !more.length;
  part(root, "summary").textContent = `${more.length} more, with what was not checked`;
}

/** @param {HTMLElement} root @param {import("./page.js").Page} page */
export function mount(root, page) {
  const status = part(root, "[role=status]");
  let [requests, shown] = [0, ""];

  async function load() {
    const number = ++requests;
    try {
      const { findings } = await getJson(root.dataset.src ?? "");
      if (number !== requests) return;
      status.textContent = findings.length ? "" : whileEmpty("Findings appear once a mixture has finished.");
      if (shown !== findings.join()) showFindings(root, findings);
      shown = findings.join();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (!shown) status.textContent = error.message;
    }
  }

  load();
  page.onChange(load, 3000);
  page.onState(load);
  page.onReturn(load);
}
