/** Keeps the parts of a page marked `data-live` current, by asking the server for the page again. */

import { Problem, request } from "./requests.js";

/** @param {string} address */
export async function fetchDocument(address) {
  return new DOMParser().parseFromString(await (await request(address)).text(), "text/html");
}

/** @param {Node} shown @param {Node} fresh */
const alike = (shown, fresh) =>
  shown.nodeName === fresh.nodeName &&
  (!(shown instanceof Element) || shown.id === /** @type {Element} */ (fresh).id);

/** Change `shown` in place, so that focus, selections and open menus stay. @param {Node} shown @param {Node} fresh */
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element)) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const children = [...fresh.childNodes];
  children.forEach((child, index) => {
    const present = shown.childNodes[index];
    if (!present) shown.append(child);
    else if (alike(present, child)) update(present, child);
    else present.replaceWith(child);
  });
  while (shown.childNodes.length > children.length) shown.lastChild?.remove();
}

let requests = 0;

export async function refresh() {
  const number = ++requests;
  try {
    const fresh = await fetchDocument(location.href);
    if (number !== requests) return;
    for (const part of document.querySelectorAll("[data-live]")) {
      const replacement = fresh.getElementById(part.id);
      // A form in a dialog would lose what is being typed; closing it asks for another refresh.
      if (replacement && !part.querySelector("dialog[open]")) update(part, replacement);
    }
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // The stream reports an absent server, and asks for another refresh on its return.
  }
}
