// Counts and shares, as the restaurant words them.

const percents = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });

/** "1 row", "1,797 rows". @param {number} count @param {string} plural */
export const counted = (count, plural) =>
  `${count.toLocaleString("en")} ${count === 1 ? plural.slice(0, -1) : plural}`;

/** Never rounded up to the whole. @param {number} share */
export const percent = (share) => (share > 0.99 && share < 1 ? "over 99%" : percents.format(share));

/** @param {string} text @param {number} most */
export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}
