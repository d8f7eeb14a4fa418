// Beside the restaurant: its largest tables, or the labels, examples and rows of the one chosen.

import { saveCsv } from "../download.js";
import { getJson, Problem } from "../requests.js";
import { toast } from "../toast.js";
import { element, part, seriesStyle } from "./element.js";
import { counted, percent } from "./words.js";

const LISTED = 15;

/**
 * @typedef {import("./history.js").Moment} Moment
 * @typedef {{row: number, label: string | null, image: string}} Example
 */

/**
 * A name, a bar and a number.
 * @param {string} name @param {number} length Of the bar, from 0 to 1.
 * @param {number[][]} pieces The bar's colours, each with its count.
 */
function share(name, length, pieces) {
  const coloured = pieces.filter(([, count]) => count > 0);
  const bar = coloured.map(([colour, count]) =>
    element("span", { style: `${seriesStyle(colour)}; flex: ${count}` }),
  );
  const total = coloured.reduce((sum, [, count]) => sum + count, 0);
  return [
    element("span", { title: name }, name || "(blank)"),
    element("span", { class: "bar", style: `width: ${100 * length}%` }, ...bar),
    element("span", {}, total.toLocaleString("en")),
  ];
}

/** @param {Example} example */
function picture({ row, label, image }) {
  const words = label === null ? `Row ${row}` : `Row ${row}, labelled ${label}`;
  return element("img", { src: image, alt: words, title: words });
}

export class TablePanel {
  /** The chain and table whose rows are shown, and where they came from. */
  #loaded = { table: "", path: "" };
  /** @type {number | null} */
  #selected = null;

  /** @param {HTMLElement} root @param {(table: number | null) => void} onSelect */
  constructor(root, onSelect) {
    this.root = root;
    // The same buttons serve every sweep, so that a live chain takes neither the focus nor a click away.
    this.buttons = Array.from({ length: LISTED }, () =>
      element("button", { type: "button", class: "button quiet small share" }),
    );
    part(root, ".largest").append(...this.buttons.map((button) => element("li", {}, button)));
    for (const button of [...this.buttons, part(root, "[data-close]")]) {
      button.addEventListener("click", () => {
        onSelect(button.value ? Number(button.value) : null);
        part(root, ".inside").focus({ preventScroll: true });
      });
    }
    part(root, "[data-rows] button").addEventListener("click", () =>
      this.#saveRows().catch((error) => toast(error.message)),
    );
  }

  /** @param {Moment} moment @param {number | null} selected @param {string[] | null} labels @param {boolean} byLabel */
  show(moment, selected, labels, byLabel) {
    this.#selected = selected;
    part(this.root, ".largest").hidden = selected !== null;
    for (const selector of ["[data-chosen]", "[data-close]"])
      part(this.root, selector).hidden = selected === null;
    const [title, about] =
      selected === null ? this.#list(moment, byLabel) : this.#detail(moment, selected, labels);
    part(this.root, "h3").textContent = title;
    part(this.root, "[data-about]").textContent = about;
  }

  /** @param {Moment} moment @param {boolean} byLabel */
  #list({ tables, sizes, mix }, byLabel) {
    const ranked = tables.map((_, i) => i).sort((a, b) => sizes[b] - sizes[a] || tables[a] - tables[b]);
    this.buttons.forEach((button, rank) => {
      const i = ranked[rank];
      button.parentElement?.toggleAttribute("hidden", i === undefined);
      if (i === undefined) return;
      const pieces = byLabel && mix ? [...mix[i].entries()] : [[tables[i], sizes[i]]];
      button.value = String(tables[i]);
      button.replaceChildren(...share(`Table ${tables[i]}`, sizes[i] / sizes[ranked[0]], pieces));
    });
    return ["Largest tables", `${counted(tables.length, "tables")} open. Choose one to see its rows.`];
  }

  /** @param {Moment} moment @param {number} table @param {string[] | null} labels */
  #detail({ tables, sizes, mix, sweep }, table, labels) {
    const i = tables.indexOf(table);
    const counts = [...(mix?.[i] ?? []).entries()]
      .filter(([, count]) => count > 0)
      .sort((a, b) => b[1] - a[1]);
    const lines = counts.map((piece) => share(labels?.[piece[0]] ?? "", piece[1] / sizes[i], [piece]));
    part(this.root, "[data-mix]").hidden = !lines.length;
    part(this.root, ".mix").replaceChildren(
      ...lines.map((line) => element("li", { class: "share" }, ...line)),
    );
    const all = sizes.reduce((a, b) => a + b, 0);
    const about =
      i < 0
        ? `Not open at sweep ${sweep}.`
        : `${counted(sizes[i], "rows")}, ${percent(sizes[i] / all)} of all`;
    return [`Table ${table}`, about];
  }

  /** @param {string} table Its route, with the chain. @param {number} sweep */
  async loadRows(table, sweep) {
    const path = `${table}&sweep=${sweep}`;
    if (path === this.#loaded.path) return;
    if (table !== this.#loaded.table) this.#showRows(null, "Loading…");
    const loading = (this.#loaded = { table, path });
    try {
      const found = await getJson(path);
      if (loading !== this.#loaded) return;
      if (!found)
        return this.#showRows(
          null,
          "Rows are kept only for some sweeps after warm-up, and this table is not open at the nearest.",
        );
      const asOf =
        found.sweep === sweep ? "" : ` As seated at sweep ${found.sweep}, the nearest whose rows are kept.`;
      this.#showRows(found, `Counted from 0, nearest the table’s centre first.${asOf}`);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.#loaded = { table: "", path: "" };
      this.#showRows(null, error.message);
    }
  }

  /** @param {{size: number, rows: number[], typical: Example[], unusual: Example[]} | null} found @param {string} note */
  #showRows(found, note) {
    for (const kind of /** @type {const} */ (["typical", "unusual"])) {
      const section = part(this.root, `[data-${kind}]`);
      section.hidden = !found?.[kind].length;
      part(section, ".examples").replaceChildren(...(found?.[kind] ?? []).map(picture));
    }
    const more =
      found && found.size > found.rows.length
        ? ` and ${(found.size - found.rows.length).toLocaleString("en")} more`
        : "";
    part(this.root, ".numbers").textContent = (found?.rows.join(", ") ?? "") + more;
    part(this.root, "[data-rows] .hint").textContent = note;
    part(this.root, "[data-rows] button").hidden = !found;
  }

  async #saveRows() {
    const found = await getJson(`${this.#loaded.path}&whole=true`);
    if (!found) return toast("This table has closed.");
    const rows = found.rows.map((/** @type {number} */ row, /** @type {number} */ i) => [
      row,
      found.labels?.[i],
      found.distances[i],
    ]);
    saveCsv(`table-${this.#selected}.csv`, [["row", "label", "distance from centre"], ...rows]);
  }
}
