// One draw of the restaurant process, at any number of guests.

import { getJson } from "../requests.js";
import { counted, percent } from "../restaurant/words.js";

export class Arrivals {
  /** @param {number} alpha @param {number} seed */
  static async drawn(alpha, seed) {
    const { tables, otherwise } = await getJson(`/ui/priors/arrivals?alpha=${alpha}&seed=${seed}`);
    return new Arrivals(alpha, seed, tables, otherwise);
  }

  /**
   * @param {number} alpha @param {number} seed
   * @param {number[]} tables Each guest's. A table's id is the number of the guest who opened it.
   * @param {number[]} otherwise Where each guest would sit if no table could be opened.
   */
  constructor(alpha, seed, tables, otherwise) {
    this.alpha = alpha;
    this.seed = seed;
    this.tables = tables;
    this.otherwise = otherwise;
  }

  /**
   * A table that a larger alpha opens splits off the one where its guests sat before.
   * @param {number} guests
   * @returns {import("../restaurant/seats.js").Seating}
   */
  seating(guests) {
    /** @type {Map<number, number>} */
    const sizes = new Map();
    for (const table of this.tables.slice(0, guests)) sizes.set(table, (sizes.get(table) ?? 0) + 1);
    const tables = [...sizes.keys()];
    const parents = tables.map((id) => (id === guests ? -1 : this.otherwise[id - 1]));
    return { tables, sizes: [...sizes.values()], parents };
  }

  /** @param {number} guests */
  count(guests) {
    let expected = 0;
    for (let before = 0; before < guests; before++) expected += this.alpha / (before + this.alpha);
    const tables = counted(new Set(this.tables.slice(0, guests)).size, "tables");
    return `${counted(guests, "guests")} at ${tables}, where ${expected.toFixed(1)} are expected.`;
  }

  /** What a guest did, and how likely that was. @param {number} guest From 1. */
  story(guest) {
    const table = this.tables[guest - 1];
    const company = this.tables.slice(0, guest - 1).filter((other) => other === table).length;
    const weight = company || this.alpha;
    const chance = `${weight} / (${guest - 1} + ${this.alpha}) = ${percent(weight / (guest - 1 + this.alpha))}`;
    return `Guest ${guest} ${company ? `joined a table of ${company}` : "opened a new table"}, with probability ${chance}.`;
  }
}

/**
 * Seat guests slowly enough to follow at first, and then ever faster.
 * @param {number} guests @param {(seated: number) => void} seat
 */
export function* oneByOne(guests, seat) {
  for (let seated = 1; seated <= guests; seated++) {
    seat(seated);
    yield Math.max(16, Math.min(1100, 3300 / seated));
  }
}
