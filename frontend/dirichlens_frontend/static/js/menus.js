/** Menus: <details class="menu">. At most one is open. */

const SCREEN_MARGIN = 8;

/** @param {EventTarget | null} [except] */
function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    const summary = /** @type {HTMLElement} */ (menu.firstElementChild);
    if (except instanceof Node && summary.contains(except)) continue;
    // A hidden item cannot keep the focus, nor get it back from the dialog that it opens.
    if (menu.contains(document.activeElement)) summary.focus();
    menu.removeAttribute("open");
  }
}

/** A menu hangs to the left of its button, where a phone may have no room. @param {Element} menu */
function keepOnScreen(menu) {
  const { offsetWidth } = /** @type {HTMLElement} */ (menu.lastElementChild);
  const overhang = offsetWidth + SCREEN_MARGIN - menu.getBoundingClientRect().right;
  document.documentElement.style.setProperty("--menu-overhang", `${Math.max(overhang, 0)}px`);
}

export function serveMenus() {
  document.addEventListener("click", (event) => closeMenus(event.target), { capture: true });
  document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());
  document.addEventListener(
    "toggle",
    ({ target }) => target instanceof Element && target.matches(".menu[open]") && keepOnScreen(target),
    { capture: true },
  );
}
