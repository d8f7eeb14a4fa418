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

/** A dot in the colour of a label or a table. @param {number} index */
export const swatch = (index) =>
  element("span", { class: "swatch", style: `background: var(--series-${index % 12})` });
