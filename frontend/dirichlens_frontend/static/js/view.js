/** The state of the view, kept in the address so that a link shows what its sender saw. */

export const view = {
  /** @param {string} name */
  get: (name) => new URLSearchParams(location.search).get(name),

  /** @param {string} name @param {string | null} value null removes it */
  set(name, value) {
    if (view.get(name) === value) return;
    const address = new URL(location.href);
    if (value === null) address.searchParams.delete(name);
    else address.searchParams.set(name, value);
    history.replaceState(null, "", address);
  },
};

/** @param {HTMLFormElement} form */
export const queryOf = (form) =>
  new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));

/**
 * Set a form's controls from the address, and from then on the address from its controls.
 * @param {HTMLFormElement} form @param {string} prefix @param {() => void} onChange
 */
export function keepInView(form, prefix, onChange) {
  const defaults = queryOf(form);
  const controls = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);
  for (const control of controls) {
    const value = view.get(prefix + control.name);
    if (value === null) continue;
    if (control.type === "checkbox") control.checked = control.value === value;
    else if (control.type === "radio") control.checked ||= control.value === value;
    else control.value = value;
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const values = queryOf(form);
    for (const { name } of controls) {
      view.set(prefix + name, values.get(name) === defaults.get(name) ? null : (values.get(name) ?? ""));
    }
    onChange();
  });
}
