// Finding a table with the mouse, a finger or the arrow keys.

import { reachOf } from "./scene.js";

/** How far outside a table a press still counts, in pixels: the smallest are a few pixels wide. */
const NEAR = 10;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @typedef {import("./motion.js").Table} Table */

/** The table of least cost, if any has a finite one. @param {Table[]} tables @param {(table: Table) => number} cost */
function cheapest(tables, cost) {
  const costs = tables.map(cost);
  const least = Math.min(...costs);
  return least < Infinity ? tables[costs.indexOf(least)] : undefined;
}

/** @param {Table[]} tables @param {Table} from @param {[number, number]} direction */
function neighbour(tables, from, [right, down]) {
  return cheapest(tables, ({ at }) => {
    const [dx, dy] = [at.x.goal - from.at.x.goal, at.y.goal - from.at.y.goal];
    const ahead = dx * right + dy * down;
    return ahead > 0 ? ahead + 2 * Math.abs(dx * down - dy * right) : Infinity;
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./motion.js").Motion} motion
 * @param {{point: (table: number | null, aloud?: boolean) => void, choose?: (table: number | null) => void}} on
 */
export function followPointer(canvas, motion, { point, choose }) {
  /** @type {number | null} */
  let cursor = null;

  /** @param {MouseEvent} event */
  function under({ offsetX, offsetY }) {
    const [x, y] = [offsetX - canvas.clientWidth / 2, offsetY - canvas.clientHeight / 2];
    const nearest = cheapest(motion.ranked(), (table) => {
      const outside = Math.hypot(table.at.x.value - x, table.at.y.value - y) - reachOf(table);
      return outside < NEAR ? outside : Infinity;
    });
    return nearest?.id ?? null;
  }

  /** @param {string} key @returns {Table | undefined} */
  function reached(key) {
    const ranked = motion.ranked();
    const rank = ranked.findIndex(({ id }) => id === cursor);
    if (key in ARROWS)
      return rank < 0 ? ranked[0] : (neighbour(ranked, ranked[rank], ARROWS[key]) ?? ranked[rank]);
    const next = { Home: 0, End: Infinity, PageUp: rank - 1, PageDown: rank + 1 }[key];
    return next === undefined ? undefined : ranked[Math.max(0, Math.min(next, ranked.length - 1))];
  }

  canvas.addEventListener("pointermove", (event) => {
    const table = under(event);
    canvas.classList.toggle("linked", !!choose && table !== null);
    point(table);
  });
  for (const name of ["pointerleave", "blur"]) canvas.addEventListener(name, () => point(null));
  canvas.addEventListener("click", (event) => {
    cursor = under(event);
    point(cursor);
    choose?.(cursor);
  });
  canvas.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const table = reached(event.key);
    if (table) point((cursor = table.id), true);
    else if (event.key === "Enter" || event.key === " ") choose?.(cursor);
    else if (event.key === "Escape") choose?.(null);
    else return;
    event.preventDefault();
  });
}
