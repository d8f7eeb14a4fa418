/** An experiment's flow: the matrix follows the diagram's choice, and a band lists its examples. */

import { plotOf } from "./plot.js";
import { RankedRows } from "./ranked.js";
import { part } from "./restaurant/element.js";
import { queryOf } from "./view.js";

/** @param {string} name @param {number[]} tables */
const named = (name, tables) =>
  `${name}, ${tables.length === 1 ? `table ${tables[0]}` : `${tables.length} small tables`}`;

/** @param {HTMLElement} root */
export function mount(root) {
  const [flow, matrix] = ["flow", "likeness"].map((name) => plotOf(part(root, `#plot-${name}`)));
  const [form, dialog] = [part(flow.card, "form"), part(root, "dialog")];
  const rows = new RankedRows(part(dialog, ".ranked"));

  matrix.more = () => Object.fromEntries(queryOf(form));
  form.addEventListener("input", () => matrix.load());

  flow.onPoint = (point) => {
    // A node has links of its own.
    if (point.sourceLinks) return;
    const { analyses, names, bands } = flow.figure?.layout.meta ?? {};
    const [step, source, target] = bands[point.pointNumber];
    const query = new URLSearchParams({ step });
    for (const [name, values] of Object.entries({ analysis: analyses, source, target }))
      for (const value of values) query.append(name, value);
    part(dialog, "h2").textContent =
      `From ${named(names[step], source)} to ${named(names[step + 1], target)}`;
    rows.show(`/api/v1/flow/rows?${query}`);
    dialog.showModal();
  };
}
