/**
 * A page's one stream of server-sent events.
 *
 * A browser gives each host six connections in all, so open streams can starve every tab. Hidden pages hold
 * none. Visible ones compete for a few locks, and a page without a lock only looks in now and then. Every
 * connection starts after the last event seen, so none is lost or repeated.
 */

const HELD_STREAMS = 3;
const LOOK_MS = 250;
const REST_MS = 1200;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const visibilityChange = () =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

export class Stream {
  /** @type {Map<string, ((data: any) => void)[]>} */
  #listeners = new Map();
  /** @type {EventSource | null} */
  #source = null;
  #close = () => {};
  /** @type {(connected: boolean) => void} */
  onConnection = () => {};

  /** @param {string} address @param {string} after the last event that the page already shows */
  constructor(address, after) {
    this.address = address;
    this.after = after;
  }

  /** @param {string} name @param {(data: any) => void} listener */
  on(name, listener) {
    const known = this.#listeners.get(name);
    if (known) return void known.push(listener);
    this.#listeners.set(name, [listener]);
    this.#source?.addEventListener(name, this.#deliver);
  }

  /** @param {MessageEvent} event */
  #deliver = (event) => {
    this.after = event.lastEventId || this.after;
    const data = JSON.parse(event.data);
    for (const listener of this.#listeners.get(event.type) ?? []) listener(data);
  };

  /** Leave out the events up to `id`. @param {string} id */
  skipTo(id) {
    this.after = id;
    this.#close();
  }

  async follow() {
    for (;;) {
      while (document.hidden) await visibilityChange();
      if (!(await this.#hold())) await this.#listen(LOOK_MS);
      if (!document.hidden) await sleep(REST_MS);
    }
  }

  /** Listen for as long as possible, if a lock is free. */
  async #hold() {
    // Locks exist only on HTTPS and localhost. Elsewhere, the page that has the focus holds the one stream.
    if (!navigator.locks) return document.hasFocus() && this.#listen().then(() => true);
    for (let slot = 0; slot < HELD_STREAMS; slot++) {
      const held = await navigator.locks.request(`stream-${slot}`, { ifAvailable: true }, async (lock) => {
        if (lock) await this.#listen();
        return lock !== null;
      });
      if (held) return true;
    }
    return false;
  }

  /** Listen until the page is hidden, the stream ends, or `limit` milliseconds pass. @param {number} [limit] */
  #listen(limit) {
    const address = new URL(this.address, location.href);
    if (this.after) address.searchParams.set("after", this.after);
    const source = (this.#source = new EventSource(address));
    for (const name of this.#listeners.keys()) source.addEventListener(name, this.#deliver);
    return new Promise((resolve) => {
      let opened = false;
      const listening = new AbortController();
      const close = (this.#close = () => {
        source.close();
        listening.abort();
        resolve(undefined);
      });
      document.addEventListener("visibilitychange", close, { signal: listening.signal });
      if (!navigator.locks) addEventListener("blur", close, { signal: listening.signal });
      source.onopen = () => {
        opened = true;
        this.onConnection(true);
        if (limit) setTimeout(close, limit);
      };
      source.onerror = () => {
        if (!opened) this.onConnection(false);
        close();
      };
    });
  }
}
