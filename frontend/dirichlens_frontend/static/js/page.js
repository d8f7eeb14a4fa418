/** Every page's entry: mounts the module that each `data-module` element names, then starts the stream. */

import { serveForms } from "./forms.js";
import { refresh } from "./live.js";
import { Stream } from "./stream.js";
import { toggleTheme } from "./theme.js";
import { throttle } from "./throttle.js";

/** Events that describe the page's own subject, and those that describe its parts. */
const SUBJECT = ["state", "experiment"];
const PARTS = ["analysis", "job", "workers", "deleted"];

/** A page that is more events behind than this, as after a night in the background, starts afresh. */
const LONGEST_REPLAY = 400;

/** What a module learns about the job that the page shows. */
export class Page {
  /** @type {(() => void)[]} */
  #onChange = [];
  /** @type {((state: string) => void)[]} */
  #onState = [];
  /** @type {(() => void)[]} */
  #onReturn = [];
  #connected = true;
  /** @type {Map<string, string>} */
  #described = new Map();

  /** @param {Stream} stream @param {string} state */
  constructor(stream, state) {
    this.stream = stream;
    this.state = state;
    stream.onConnection = (connected) => this.#connection(connected);
    stream.on("state", ({ seq }) => {
      if (seq - Number(stream.after) < LONGEST_REPLAY) return;
      stream.skipTo(String(seq));
      for (const listener of this.#onReturn) listener();
    });
    for (const name of [...SUBJECT, ...PARTS]) {
      stream.on(name, (data) => {
        // Each connection begins by describing everything again.
        const [key, description] = [`${name} ${data.id}`, JSON.stringify(data)];
        if (this.#described.get(key) === description) return;
        this.#described.set(key, description);
        this.changed(SUBJECT.includes(name) ? data.state : undefined);
      });
    }
  }

  /** @param {string} name @param {(data: any) => void} listener */
  on(name, listener) {
    this.stream.on(name, listener);
  }

  /** Run `task` after anything happens, resting `rest` milliseconds in between. @param {() => unknown} task */
  onChange(task, rest = 1000) {
    this.#onChange.push(throttle(task, rest, 2));
  }

  /** @param {(state: string) => void} listener */
  onState(listener) {
    this.#onState.push(listener);
  }

  /** Hear when the page may have missed something, and should fetch again. @param {() => void} listener */
  onReturn(listener) {
    this.#onReturn.push(listener);
  }

  /** @param {boolean} connected */
  #connection(connected) {
    if (connected === this.#connected) return;
    this.#connected = connected;
    document.getElementById("offline")?.toggleAttribute("hidden", connected);
    if (!connected) return;
    for (const listener of this.#onReturn) listener();
    this.changed();
  }

  /** @param {string} [state] */
  changed(state) {
    if (state && state !== this.state) {
      this.state = state;
      for (const listener of this.#onState) listener(state);
    }
    for (const listener of this.#onChange) listener();
  }
}

/** @param {EventTarget | null} [except] */
function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!(except instanceof Node && menu.firstElementChild?.contains(except))) menu.removeAttribute("open");
  }
}

document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  document.activeElement?.closest("details.menu")?.querySelector("summary")?.focus();
  closeMenus();
});
document.getElementById("theme")?.addEventListener("click", toggleTheme);

const { stream: address = "", after = "", state = "" } = document.body.dataset;
const page = new Page(new Stream(address, after), state);
serveForms(page);
if (document.querySelector("[data-live]")) page.onChange(refresh, 700);
page.on("deleted", ({ id }) => location.pathname.endsWith(`/${id}`) && location.reload());

await Promise.all(
  [...document.querySelectorAll("[data-module]")]
    .map(async (element) => {
      const module = await import(`./${element.getAttribute("data-module")}.js`);
      module.mount(element, page);
    })
    .map((mounting) => mounting.catch(reportError)),
);
document.body.dataset.ready = "true";
if (address) page.stream.follow();
