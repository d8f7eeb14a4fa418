// Where the tables stand. A table moves only when a neighbour or a wall pushes it, so it keeps its place
// from sweep to sweep; when the tables need more or less room, they all shrink or grow where they are.

import { GOLDEN_ANGLE } from "./seats.js";

const DENSITY = 0.66;
const LARGEST_SEAT = 34;
const REMEMBERED = 2000;

/**
 * @typedef {{id: number, reach: number, parent: number}} Booking
 * @typedef {{x: number, y: number, claim: number}} Place
 *   The centre, in pixels from the middle of the floor, and the radius kept free, in seat widths.
 */

/** The room that a table wants, with an aisle around it. @param {number} reach */
const wanted = (reach) => reach * 1.05 + 0.22;

export class Floor {
  /** @type {Map<number, Place>} */
  places = new Map();
  /** Pixels per seat width. */
  scale = 0;
  width = 1;
  height = 1;
  /** Where closed tables stood, so that a replay reopens them there. @type {Map<number, Place>} */
  #closed = new Map();
  /** The scale that the tables' area alone would allow, when it was last chosen. */
  #roomy = 0;
  /** The greatest reach of any table since then. */
  #largest = 0;

  clear() {
    this.places.clear();
    this.#closed.clear();
  }

  /** @param {number} width @param {number} height */
  resize(width, height) {
    for (const place of this.places.values()) {
      place.x *= width / this.width;
      place.y *= height / this.height;
    }
    this.width = width;
    this.height = height;
    this.#closed.clear();
    this.#roomy = 0;
  }

  /**
   * Give every booked table a place, and free the others' places.
   * @param {Booking[]} bookings Largest first.
   */
  arrange(bookings) {
    this.#closeAllBut(new Set(bookings.map(({ id }) => id)));
    if (!bookings.length) return;
    const fresh = this.places.size === 0;
    const rescaled = this.#chooseScale(bookings, fresh);
    for (const { id, reach } of bookings) {
      const place = this.places.get(id);
      // Slack on the claim lets a table gain or lose a few guests without disturbing anyone.
      if (place && (reach + 0.15 > place.claim || wanted(reach) < 0.88 * place.claim))
        place.claim = wanted(reach);
    }
    const opened = bookings.filter(({ id }) => !this.places.has(id));
    if (fresh) this.#lay(opened);
    else for (const booking of opened) this.#open(booking);
    while (!this.#settle()) this.scale *= 0.96;
    if (rescaled) this.#centre();
  }

  /** @param {Set<number>} ids */
  #closeAllBut(ids) {
    for (const [id, place] of this.places) {
      if (ids.has(id)) continue;
      this.places.delete(id);
      this.#closed.set(id, place);
    }
    for (const id of this.#closed.keys()) {
      if (this.#closed.size <= REMEMBERED) break;
      this.#closed.delete(id);
    }
  }

  /** @param {Booking[]} bookings @param {boolean} fresh */
  #chooseScale(bookings, fresh) {
    const area = bookings.reduce((sum, { reach }) => sum + Math.PI * wanted(reach) ** 2, 0);
    const roomy = Math.min(
      Math.sqrt((DENSITY * this.width * this.height) / area),
      Math.min(this.width, this.height) / (2 * wanted(bookings[0].reach)),
      LARGEST_SEAT,
    );
    // Large tables pack badly and can force a smaller scale, which is worth undoing once they have split.
    const eased = this.scale < 0.93 * roomy && bookings[0].reach < 0.85 * this.#largest;
    this.#largest = Math.max(this.#largest, bookings[0].reach);
    if (!fresh && !eased && Math.abs(roomy - this.#roomy) < 0.06 * roomy) return false;
    this.scale = this.#roomy = roomy;
    this.#largest = bookings[0].reach;
    return true;
  }

  /** Lay an empty floor like a sunflower, with the largest tables in the middle. @param {Booking[]} bookings */
  #lay(bookings) {
    const areas = bookings.map(({ reach }) => Math.PI * (wanted(reach) * this.scale) ** 2);
    const whole = DENSITY * this.width * this.height;
    let covered = 0;
    bookings.forEach(({ id, reach }, i) => {
      const [cos, sin] = [Math.cos(i * GOLDEN_ANGLE), Math.sin(i * GOLDEN_ANGLE)];
      const out = i ? Math.sqrt((covered + areas[i] / 2) / whole) / (cos ** 4 + sin ** 4) ** 0.25 : 0;
      this.places.set(id, {
        x: (out * cos * this.width) / 2,
        y: (out * sin * this.height) / 2,
        claim: wanted(reach),
      });
      covered += areas[i];
    });
  }

  /** Open a table near its parent, at the spot where it is least in the way. @param {Booking} booking */
  #open({ id, reach, parent }) {
    const claim = wanted(reach);
    const radius = claim * this.scale;
    const from = this.#closed.get(id) ??
      this.places.get(parent) ??
      this.#closed.get(parent) ?? { x: 0, y: 0 };
    const others = [...this.places.values()];
    const span = Math.hypot(this.width, this.height) / 2;
    let best = { x: from.x, y: from.y, cost: Infinity };
    for (let i = 0; i < 400; i++) {
      const distance = span * (i / 400) ** 0.75;
      let cost = 0.02 * distance;
      if (cost >= best.cost) break;
      const spot = {
        x: from.x + distance * Math.cos(i * GOLDEN_ANGLE),
        y: from.y + distance * Math.sin(i * GOLDEN_ANGLE),
      };
      cost += this.#confine(spot, radius);
      for (let j = 0; j < others.length && cost < best.cost; j++) {
        const [dx, dy] = [others[j].x - spot.x, others[j].y - spot.y];
        cost += Math.max(0, radius + others[j].claim * this.scale - Math.sqrt(dx * dx + dy * dy));
      }
      if (cost < best.cost) best = { ...spot, cost };
    }
    this.#closed.delete(id);
    this.places.set(id, { x: best.x, y: best.y, claim });
  }

  /**
   * Move a circle inside the walls, and return how far it was outside.
   * @param {{x: number, y: number}} spot @param {number} radius
   */
  #confine(spot, radius) {
    const outX = Math.max(0, Math.abs(spot.x) - Math.max(0, this.width / 2 - radius));
    const outY = Math.max(0, Math.abs(spot.y) - Math.max(0, this.height / 2 - radius));
    spot.x -= Math.sign(spot.x) * outX;
    spot.y -= Math.sign(spot.y) * outY;
    return outX + outY;
  }

  /** Push overlapping tables apart, the smaller giving way. False if they cannot be parted at this scale. */
  #settle() {
    const places = [...this.places.values()];
    const scale = this.scale;
    for (let pass = 0; pass < 80; pass++) {
      let worst = 0;
      places.sort((a, b) => a.x - a.claim * scale - (b.x - b.claim * scale));
      for (let i = 0; i < places.length; i++) {
        const a = places[i];
        for (let j = i + 1; j < places.length; j++) {
          const b = places[j];
          const apart = (a.claim + b.claim) * scale;
          // The offsets give a direction to tables on one spot, and let a row of them slip past each other.
          const [dx, dy] = [b.x - a.x + 0.01, b.y - a.y + (j % 2 ? 0.01 : -0.01)];
          if (dx >= apart) break;
          const distance = Math.sqrt(dx * dx + dy * dy);
          if (apart - distance < 0.05 * scale) continue;
          worst = Math.max(worst, apart - distance);
          const push = (apart - distance) / distance / (a.claim + b.claim);
          a.x -= dx * push * b.claim;
          a.y -= dy * push * b.claim;
          b.x += dx * push * a.claim;
          b.y += dy * push * a.claim;
        }
      }
      for (const place of places) worst = Math.max(worst, this.#confine(place, place.claim * scale));
      if (worst < 0.12 * scale) return true;
    }
    return false;
  }

  #centre() {
    const places = [...this.places.values()];
    for (const axis of /** @type {const} */ (["x", "y"])) {
      const low = Math.min(...places.map((place) => place[axis] - place.claim * this.scale));
      const high = Math.max(...places.map((place) => place[axis] + place.claim * this.scale));
      for (const place of places) place[axis] -= (low + high) / 2;
    }
  }
}
