// Plots whose address depends on controls outside their card.

import { plotOf } from "../plot.js";
import { url } from "../requests.js";
import { throttle } from "../throttle.js";
import { part } from "./element.js";

/**
 * A function that brings a plot up to date, asking the server only when `path` gives something new. Called with
 * true, it lets a plot that is out of sight wait until it is seen.
 * @param {Element} root @param {string} name @param {() => string} path
 * @param {(point: any) => void} [onPoint] Called with the point that the user clicks.
 */
export function follower(root, name, path, onPoint) {
  const plot = plotOf(part(root, `#plot-${name}`));
  if (onPoint) plot.onPoint = onPoint;
  const follow = throttle(async () => {
    const address = url(path());
    if (plot.card.dataset.src === address) return;
    plot.card.dataset.src = address;
    await plot.load();
  }, 80);
  plot.onSight = () => void (plot.figure && follow());
  return (mayWait = false) => (mayWait && plot.figure && !plot.inSight ? undefined : follow());
}
