// The labels' colours, and what a dot stands for. Picking a label dims the others, so nobody need tell
// twelve colours apart.

import { element, seriesStyle } from "./element.js";

export class Legend {
  #labels = element("div", { class: "labels", role: "group", "aria-label": "Pick out a label" });
  #note = element("p", { class: "hint" });
  element = element("div", { class: "legend" }, this.#labels, this.#note);
  /** @type {number | null} */
  #pressed = null;

  /** @param {(label: number | null) => void} onSpotlight */
  constructor(onSpotlight) {
    this.onSpotlight = onSpotlight;
    this.#labels.hidden = true;
  }

  /** @param {string[] | null} names */
  list(names) {
    this.#pressed = null;
    this.#labels.hidden = !names;
    this.#labels.replaceChildren(...(names ?? []).map((name, label) => this.#button(name, label)));
  }

  /** @param {string} words */
  note(words) {
    this.#note.textContent = words;
  }

  /** @param {string} name @param {number} label */
  #button(name, label) {
    const attributes = { type: "button", class: "button quiet small", "aria-pressed": "false", title: name };
    const swatch = element("span", { class: "swatch", style: seriesStyle(label) });
    const button = element("button", attributes, swatch, element("span", {}, name || "(blank)"));
    button.addEventListener(
      "pointerenter",
      ({ pointerType }) => pointerType === "mouse" && this.onSpotlight(label),
    );
    button.addEventListener("pointerleave", () => this.onSpotlight(this.#pressed));
    button.addEventListener("click", () => {
      this.#pressed = this.#pressed === label ? null : label;
      [...this.#labels.children].forEach((other, i) => (other.ariaPressed = String(i === this.#pressed)));
      this.onSpotlight(this.#pressed);
    });
    return button;
  }
}
