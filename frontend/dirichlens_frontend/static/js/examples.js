/** Rows as a person can recognise them: texts, tokens in their context, and pictures. */

import { element } from "./restaurant/element.js";

/**
 * @typedef {object} Example As the API gives it.
 * @property {number} row
 * @property {number} source_row
 * @property {string | null} id
 * @property {string | null} label
 * @property {string | null} text
 * @property {number | null} position
 * @property {[string, string, string] | null} context
 * @property {string | null} image
 * @property {number[] | null} box
 * @property {number | null} score
 * @property {number | string | null} predicted
 */

/** Who it is, in the numbers of the exports. @param {Example} example */
export function identity({ row, source_row, id, position, label }) {
  const source = source_row !== row || position !== null ? `source row ${source_row}` : null;
  const parts = [`Row ${row}`, source, position === null ? null : `position ${position}`, id];
  return [...parts, label === null ? null : `labelled ${label}`].filter(Boolean).join(", ");
}

/** Whether there is more to show than numbers. @param {Example} example */
export const recognisable = ({ image, text, id }) => Boolean(image ?? text ?? id);

/** @param {Example} example */
export function likeness(example) {
  const { image, box, context, text, id } = example;
  const title = identity(example);
  if (!image) {
    const words = context ? [context[0], element("mark", {}, context[1]), context[2]] : [text ?? id ?? ""];
    return element("p", { class: "example", dir: "auto", title }, ...words);
  }
  const picture = element("span", { class: "picture" }, element("img", { src: image, alt: title, title }));
  if (box) {
    const inset = [box[1], 1 - box[2], 1 - box[3], box[0]].map((share) => `${100 * share}%`).join(" ");
    picture.append(element("span", { class: "patch", style: `inset: ${inset}` }));
  }
  return picture;
}
