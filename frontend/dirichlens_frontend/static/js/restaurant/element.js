/**
 * An element with attributes and children. A string becomes a text node, so users' text stays text.
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(name, attributes, ...children) {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

/** The colour of a label or a table, as a style that follows the theme. @param {number} index */
export const seriesStyle = (index) => `background: var(--series-${index % 12})`;

/** The element that a template is known to hold. @param {Element} root @param {string} selector @returns {any} */
export const part = (root, selector) => root.querySelector(selector);
