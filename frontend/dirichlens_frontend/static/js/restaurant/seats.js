// The shape of one table: its top, and the rings of dots around it. Lengths are in seat widths.

export const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const RING_STEP = 0.92;
const SEAT_GAP = 1.02;
const PIXELS_PER_DOT = 170;

/**
 * One chain's tables after one sweep.
 * @typedef {object} Seating
 * @property {number[]} tables Ids, which a table keeps from sweep to sweep.
 * @property {number[]} sizes
 * @property {number[]} [parents] For a new table, the id of the one that its guests came from, or -1.
 * @property {number[][] | null} [mix] For each table, its guests by label.
 */

/**
 * @typedef {object} Shape
 * @property {number} top The radius of the table top.
 * @property {number[]} rings Dots in each ring, from the inside.
 * @property {number[]} seats Places in each ring.
 * @property {number} zoom Below 1 for a table with fewer guests than a dot stands for.
 * @property {number} reach The radius of the table with its guests.
 */

/**
 * The guests that one dot stands for: 1, 2, 5, 10, ..., the fewest that leave the dots visible.
 * @param {number} guests
 * @param {number} area Of the picture, in square pixels.
 */
export function guestsPerDot(guests, area) {
  const needed = (guests * PIXELS_PER_DOT) / area;
  if (needed <= 1) return 1;
  const power = 10 ** Math.floor(Math.log10(needed));
  return power * ([1, 2, 5].find((step) => step * power >= needed) ?? 10);
}

/** @param {number} top @param {number} ring */
export function ringRadius(top, ring) {
  return top + 0.62 + ring * RING_STEP;
}

/**
 * Share whole things out in proportion to weights, by largest remainder.
 * @param {number} total
 * @param {number[]} weights
 */
export function apportion(total, weights) {
  const sum = weights.reduce((a, b) => a + b, 0);
  const exact = weights.map((weight) => (total * weight) / sum);
  const counts = exact.map(Math.floor);
  const left = total - counts.reduce((a, b) => a + b, 0);
  const byRemainder = exact.map((_, i) => i).sort((a, b) => exact[b] - counts[b] - (exact[a] - counts[a]));
  for (const i of byRemainder.slice(0, left)) counts[i] += 1;
  return counts;
}

/**
 * @param {number} guests
 * @param {number} perDot
 * @returns {Shape} A top whose area follows the guests, with as few rings as will seat them.
 */
export function tableShape(guests, perDot) {
  const dots = Math.max(1, Math.round(guests / perDot));
  const least = 0.56 * Math.sqrt(Math.max(1, guests / perDot));
  /** The top that lets this many rings seat everyone. @param {number} count */
  const needed = (count) => (SEAT_GAP * dots) / (2 * Math.PI * count) - ringRadius(0, (count - 1) / 2);
  let count = 1;
  // A top grows by up to a ring's width before a ring is added, so a table's reach never jumps.
  while (needed(count) > least + RING_STEP) count++;
  const top = Math.max(least, needed(count));
  // Two rings look best in step, as a zigzag, even if that leaves one seat empty.
  const room = Array.from({ length: count }, (_, ring) => (count === 2 ? 1 : ringRadius(top, ring)));
  const rings = apportion(dots, room);
  const zoom = Math.sqrt(Math.max(0.4, Math.min(1, guests / perDot)));
  const reach = zoom * (ringRadius(top, count - 1) + 0.5);
  return { top, rings, seats: count === 2 ? [rings[0], rings[0]] : rings, zoom, reach };
}

/**
 * How far round the table a seat is, from 0 to 1. Odd rings sit between the seats of even ones.
 * @param {number} seat @param {number} ring @param {number} count
 */
export function seatTurn(seat, ring, count) {
  return (seat + (ring % 2) / 2) / count;
}

/**
 * Each dot's label, ring by ring. Labels sit together, so that a table reads like a doughnut chart.
 * @param {Shape} shape
 * @param {number[]} mix
 */
export function seatLabels({ rings, seats: places }, mix) {
  const seats = rings.flatMap((count, ring) =>
    Array.from({ length: count }, (_, seat) => ({ ring, seat, turn: seatTurn(seat, ring, places[ring]) })),
  );
  seats.sort((a, b) => a.turn - b.turn);
  const labels = rings.map((count) => new Uint8Array(count));
  const inOrder = apportion(seats.length, mix).flatMap((count, label) => Array(count).fill(label));
  seats.forEach(({ ring, seat }, i) => {
    labels[ring][seat] = inOrder[i];
  });
  return labels;
}
