// The tables as they are on screen, each gliding towards the place and size of the latest seating.

import { Floor } from "./floor.js";
import { guestsPerDot, seatLabels, tableShape } from "./seats.js";

/** Beyond this many tables only the largest are drawn: a start with every row alone has one for each row. */
export const MOST_TABLES = 800;
const STIFFNESS = 13;

/**
 * @typedef {import("./seats.js").Seating} Seating
 * @typedef {object} Table
 * @property {number} id
 * @property {number} size
 * @property {number[] | null} mix
 * @property {import("./seats.js").Shape} shape
 * @property {Uint8Array[] | null} labels Each dot's label, by ring.
 * @property {boolean} open False while it fades after closing.
 * @property {Record<"x" | "y" | "top" | "seat" | "presence", Spring>} at The seat width is in pixels.
 * @property {Spring[]} counts Seats in each ring, fractional while guests arrive or leave.
 */

/** A critically damped spring: it starts gently, never overshoots, and takes a new goal without a jolt. */
class Spring {
  speed = 0;

  /** @param {number} value */
  constructor(value) {
    this.value = this.goal = value;
  }

  /** @param {number} seconds @returns {boolean} Whether it is still moving. */
  step(seconds) {
    const offset = this.value - this.goal;
    const decay = Math.exp(-STIFFNESS * seconds);
    const drive = this.speed + STIFFNESS * offset;
    const next = (offset + drive * seconds) * decay;
    const moving = Math.abs(next) > 0.005 || Math.abs(this.speed) > 0.05;
    this.speed = moving ? (this.speed - STIFFNESS * drive * seconds) * decay : 0;
    this.value = moving ? this.goal + next : this.goal;
    return moving;
  }
}

export class Motion {
  /** @type {Map<number, Table>} */
  tables = new Map();
  floor = new Floor();
  guests = 0;
  perDot = 1;

  clear() {
    this.tables.clear();
    this.floor.clear();
  }

  /**
   * @param {Seating} seating
   * @param {number} [capacity] Guests to choose the dots' worth for, where their number grows.
   */
  seat({ tables: ids, sizes, parents, mix }, capacity) {
    this.guests = sizes.reduce((a, b) => a + b, 0);
    this.perDot = guestsPerDot(capacity ?? this.guests, this.floor.width * this.floor.height);
    const drawn = ids
      .map((id, i) => ({ id, size: sizes[i], parent: parents?.[i] ?? -1, mix: mix?.[i] ?? null }))
      .sort((a, b) => b.size - a.size || a.id - b.id)
      .slice(0, MOST_TABLES)
      .map((table) => ({ ...table, shape: tableShape(table.size, this.perDot) }));
    this.floor.arrange(drawn.map(({ id, parent, shape }) => ({ id, parent, reach: shape.reach })));

    /** @type {Map<Table, number>} */
    const gains = new Map();
    for (const { id, size, parent, mix, shape } of drawn) {
      const known = this.tables.get(id);
      const table = known ?? this.#open(id, shape, this.tables.get(parent));
      if (known) gains.set(table, size - table.size);
      Object.assign(table, { size, mix, shape, open: true, labels: mix && seatLabels(shape, mix) });
      this.#aim(table, table);
      table.at.top.goal = shape.top;
      table.at.presence.goal = 1;
      table.counts = shape.seats.map((count, ring) =>
        Object.assign(table.counts[ring] ?? new Spring(count), { goal: count }),
      );
    }
    for (const table of this.tables.values()) {
      if (table.open && !this.floor.places.has(table.id)) this.#close(table, gains);
      // Dragging the slider can close tables faster than they fade.
      else if (!table.open && this.tables.size > 2 * drawn.length + 50) this.tables.delete(table.id);
    }
  }

  /**
   * A table that splits off grows out of its parent; any other grows where it will stand.
   * @param {number} id @param {import("./seats.js").Shape} shape @param {Table | undefined} parent
   */
  #open(id, shape, parent) {
    const place = /** @type {import("./floor.js").Place} */ (this.floor.places.get(id));
    const at = {
      x: new Spring(parent?.at.x.value ?? place.x),
      y: new Spring(parent?.at.y.value ?? place.y),
      top: new Spring(shape.top),
      seat: new Spring(this.floor.scale * shape.zoom * 0.4),
      presence: new Spring(0),
    };
    /** @type {Table} */
    const table = { id, size: 0, mix: null, shape, labels: null, open: true, at, counts: [] };
    this.tables.set(id, table);
    return table;
  }

  /**
   * A seating does not say where a closed table's guests went. Where another table has just gained about
   * as many, that is a merge, and the two are drawn running together; otherwise it fades where it stands.
   * @param {Table} table @param {Map<Table, number>} gains
   */
  #close(table, gains) {
    const heirs = [...gains].filter(([, gain]) => Math.abs(gain - table.size) <= 0.25 * table.size);
    if (heirs.length === 1) this.#aim(table, heirs[0][0]);
    table.open = false;
    table.at.presence.goal = 0;
    table.at.seat.goal = this.floor.scale * table.shape.zoom * (heirs.length === 1 ? 0.8 : 0.3);
  }

  /** @param {Table} table @param {Table} destination */
  #aim(table, destination) {
    const place = /** @type {import("./floor.js").Place} */ (this.floor.places.get(destination.id));
    table.at.x.goal = place.x;
    table.at.y.goal = place.y;
    table.at.seat.goal = this.floor.scale * table.shape.zoom;
  }

  /** @param {number} seconds @returns {boolean} Whether anything is still moving. */
  step(seconds) {
    let moving = false;
    for (const table of this.tables.values()) {
      for (const spring of [...Object.values(table.at), ...table.counts])
        moving = spring.step(seconds) || moving;
      if (!table.open && table.at.presence.value < 0.01) this.tables.delete(table.id);
    }
    return moving;
  }

  /** Whether a table large enough to catch the eye is travelling or changing size. */
  brisk() {
    return [...this.tables.values()].some(({ at: { x, y, top, seat } }) => {
      const speed = Math.hypot(x.speed, y.speed, top.speed * seat.value, seat.speed * top.value);
      return top.value * seat.value > 8 && speed > 15;
    });
  }

  /** Put everything where it is going. */
  finish() {
    while (this.step(10));
  }

  /** The open tables, largest first. */
  ranked() {
    return [...this.tables.values()]
      .filter(({ open }) => open)
      .sort((a, b) => b.size - a.size || a.id - b.id);
  }
}
