/**
 * The live traces. Each plot starts from the server's thinned figure and grows from the stream. It goes back
 * to the server for detail when zoomed, and to be thinned again when it has grown long.
 */

import { plotOf } from "./plot.js";
import { throttle } from "./throttle.js";
import { keepInView, queryOf } from "./view.js";

/** @typedef {{start: number, stop: number} & Record<string, any>} Slice sweeps [start, stop) of every chain */

const MOST_POINTS = 2400;

class Trace {
  /** Slices that the figure may not hold yet. @type {Slice[]} */
  #slices = [];
  #stale = true;

  /** @param {HTMLElement} card @param {HTMLFormElement} span */
  constructor(card, span) {
    this.span = span;
    this.plot = plotOf(card);
    this.plot.onZoom = () => this.reload();
    this.plot.whole = () => this.plot.fetch({ whole: "true" });
    this.plot.onSight = this.#promptly;
  }

  #promptly = throttle(() => this.#update(), 40);
  #atLeisure = throttle(() => this.#promptly(), 3000);

  reload() {
    this.#stale = true;
    this.#promptly();
  }

  /** @param {Slice} slice */
  push(slice) {
    this.#slices.push(slice);
    if (this.plot.inSight) this.#promptly();
    else this.#atLeisure();
  }

  async #update() {
    const { plot } = this;
    if (this.#stale || !this.#append()) {
      this.#stale = false;
      // What the stream has brought so far is stored, so the new figure will hold it.
      this.#slices = [];
      const [low, high] = plot.zoom("x") ?? [];
      const range =
        high === undefined
          ? {}
          : {
              start: String(Math.max(Math.floor(low) - 2, 0)),
              stop: String(Math.max(Math.ceil(high) + 1, 1)),
            };
      await plot.load(
        /** @type {Record<string, string>} */ ({ ...Object.fromEntries(queryOf(this.span)), ...range }),
      );
    } else await plot.grow();
    plot.card.dataset.sweep = plot.figure?.layout.meta.sweeps ?? 0;
  }

  /** Add the waiting slices to the figure. @returns {boolean} false if only the server can bring it up to date */
  #append() {
    const { figure, name } = this.plot;
    if (!figure) return false;
    const { meta } = figure.layout;
    for (const slice of this.#slices.splice(0)) {
      if (slice.start > meta.sweeps) return false;
      const first = Math.max(meta.sweeps, meta.start);
      const last = Math.min(slice.stop, meta.stop ?? Infinity);
      figure.data.forEach((line, chain) => {
        // Plotly notices new data by the identity of the arrays.
        [line.x, line.y] = [[...line.x], [...line.y]];
        for (let sweep = first; sweep < last; sweep++) {
          const value = slice[name]?.[chain][sweep - slice.start] ?? null;
          if (value === null) continue;
          line.x.push(sweep + 1);
          line.y.push(value);
        }
      });
      meta.sweeps = Math.max(meta.sweeps, slice.stop);
    }
    const extended = meta.sweeps > (figure.layout.xaxis.range?.[1] ?? Infinity);
    return !extended && figure.data.every((line) => line.x.length <= MOST_POINTS);
  }
}

/** @param {HTMLElement} section @param {import("./page.js").Page} page */
export function mount(section, page) {
  const span = /** @type {HTMLFormElement} */ (section.querySelector("form"));
  const traces = [...section.querySelectorAll(".plot")].map(
    (card) => new Trace(/** @type {HTMLElement} */ (card), span),
  );
  const reload = () => traces.forEach((trace) => trace.reload());
  keepInView(span, "", reload);
  page.on("trace", (slice) => traces.forEach((trace) => trace.push(slice)));
  page.onState(reload);
  page.onReturn(reload);
  reload();
}
