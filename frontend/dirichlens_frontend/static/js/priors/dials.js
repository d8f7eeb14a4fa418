// A form of sliders whose values live in the address.

import { part } from "../restaurant/element.js";
import { keepInView, queryOf } from "../view.js";

export class Dials {
  /** @param {HTMLFormElement} form @param {string} prefix Of its names in the address. @param {() => void} onChange */
  constructor(form, prefix, onChange) {
    this.form = form;
    keepInView(form, prefix, onChange);
    for (const slider of form.querySelectorAll(".slider")) connect(slider);
    part(form, "[data-again]").addEventListener("click", () => this.set("seed", (this.get("seed") || 0) + 1));
  }

  /** @param {string} name */
  get(name) {
    return Number(queryOf(this.form).get(name));
  }

  /** @param {string} name @param {number} value */
  set(name, value) {
    const control = part(this.form, `[name="${name}"]`);
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** @param {string[]} names */
  query(...names) {
    return new URLSearchParams([...queryOf(this.form)].filter(([name]) => names.includes(name)));
  }
}

/** Keep a slider's handle, its field and its printed value together. @param {Element} slider */
function connect(slider) {
  const [handle, field] = [part(slider, "[type=range]"), part(slider, "[name]")];
  /** @type {number[] | undefined} */
  const values = handle.dataset.values?.split(" ").map(Number);
  const print = () => (part(slider, "b").textContent = handle.ariaValueText = field.value);
  if (values) {
    const distances = values.map((value) => Math.abs(value - Number(field.value)) || 0);
    handle.value = distances.indexOf(Math.min(...distances));
    const follow = () => (field.value = values[handle.value]);
    handle.addEventListener("input", follow);
    follow();
  }
  handle.addEventListener("input", print);
  print();
}
