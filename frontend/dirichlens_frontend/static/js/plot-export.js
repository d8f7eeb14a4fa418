/** A figure as SVG, PNG or CSV. */

import { saveCsv, saveFile } from "./download.js";
import { color } from "./theme.js";

/** Undo the escaping that keeps users' text from being read as markup. @param {unknown} value */
export const plain = (value) =>
  typeof value === "string"
    ? value
        .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))
        .replaceAll("&lt;", "<")
        .replaceAll("&gt;", ">")
        .replaceAll("&amp;", "&")
    : value;

/**
 * One row per point. A trace is left out with `meta.decoration`, and `meta.columns` adds named columns.
 * Where an axis is drawn on a scale of its own, `meta.x` or `meta.y` holds the values that its ticks name.
 * A figure without axes brings its rows as `layout.meta.table`.
 * @param {{data: any[], layout: any}} figure
 */
function rowsOf({ data, layout }) {
  if (layout.meta?.table) return layout.meta.table;
  const traces = data.filter((trace) => !trace.meta?.decoration);
  const extra = [...new Set(traces.flatMap((trace) => Object.keys(trace.meta?.columns ?? {})))];
  const grid = traces.some((trace) => trace.z);
  const axes = ["x", "y"].map(
    (axis) => plain(layout.meta?.headers?.[axis] ?? layout[`${axis}axis`]?.title?.text) || axis,
  );
  const rows = traces.flatMap((trace) => {
    const name = plain(trace.name ?? "");
    if (trace.median) trace = { ...trace, y: trace.median };
    /** @param {string} axis @param {number} i */
    const at = (axis, i) => plain((trace.meta?.[axis] ?? trace[axis])?.[i] ?? (trace[axis] ? null : i));
    /** @param {number} i */
    const more = (i) => extra.map((column) => plain(trace.meta?.columns?.[column]?.[i]));
    if (trace.z) {
      return trace.z.flatMap((/** @type {number[]} */ line, /** @type {number} */ j) =>
        line.map((value, i) => [name, at("x", i), at("y", j), value, ...more(i)]),
      );
    }
    return Array.from(trace.y ?? trace.x ?? [], (_, i) => [name, at("x", i), at("y", i), ...more(i)]);
  });
  return [["series", ...axes, ...(grid ? ["value"] : []), ...extra], ...rows];
}

/** @param {string} name @param {{data: any[], layout: any}} figure */
export const saveTable = (name, figure) => saveCsv(`${name}.csv`, rowsOf(figure));

/** @param {string} name @param {any} graph @param {string} format "svg" or "png" */
export async function saveImage(name, graph, format) {
  const layout = { ...graph.layout, paper_bgcolor: color("--surface") };
  // On the page, a figure may lean on a legend beside it. In a file it stands alone.
  const named = graph.data.filter((/** @type {any} */ trace) => trace.name && trace.showlegend !== false);
  if (layout.showlegend === false && named.length > 1) {
    layout.showlegend = true;
    layout.legend = { ...layout.legend, orientation: "v", x: 1.02, y: 1, yanchor: "top" };
  }
  const size = { width: Math.max(graph.clientWidth, 720), height: Math.max(graph.clientHeight, 400) };
  const options = { format, ...size, scale: format === "png" ? 2 : 1, imageDataOnly: true };
  const image = await Plotly.toImage({ data: graph.data, layout }, options);
  const content = format === "svg" ? image : Uint8Array.from(atob(image), (byte) => byte.charCodeAt(0));
  saveFile(
    `${name}.${format}`,
    new Blob([content], { type: format === "svg" ? "image/svg+xml" : "image/png" }),
  );
}
