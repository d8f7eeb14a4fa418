// Plots whose address depends on controls outside their card.

import { plotOf } from "../plot.js";
import { url } from "../requests.js";
import { throttle } from "../throttle.js";
import { part } from "./element.js";

/**
 * A function that brings a plot up to date, asking the server only when `path` gives something new.
 * @param {Element} root @param {string} name @param {() => string} path
 */
export function follower(root, name, path) {
  const plot = plotOf(part(root, `#plot-${name}`));
  return throttle(async () => {
    const address = url(path());
    if (plot.card.dataset.src === address) return;
    plot.card.dataset.src = address;
    await plot.load();
  }, 80);
}
