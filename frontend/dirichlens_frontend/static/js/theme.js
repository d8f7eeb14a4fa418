/** The theme's colours, for code that draws outside CSS. */

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();
const SERIES = 12;

/** @type {Map<string, string>} */
const resolved = new Map();

function announce() {
  resolved.clear();
  changes.dispatchEvent(new Event("change"));
}
prefersDark.addEventListener("change", announce);

/** A colour token such as "--ink", as `rgb()`. @param {string} token */
export function color(token) {
  let value = resolved.get(token);
  if (!value) {
    // Custom properties are read back as written, so an element has to resolve light-dark().
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.color = `var(${token})`;
    value = getComputedStyle(probe).color;
    probe.remove();
    resolved.set(token, value);
  }
  return value;
}

/** @param {number} index */
export const seriesColor = (index) => color(`--series-${index % SERIES}`);

/** @param {() => void} listener */
export const onTheme = (listener) => changes.addEventListener("change", listener);

export const reducedMotion = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

export function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
  dataset.theme = localStorage.theme = dark ? "light" : "dark";
  announce();
}
