// A play button that runs a sequence of steps until it ends or is stopped.

export class Player {
  /** The run in progress, if any. @type {symbol | null} */
  #run = null;

  /**
   * @param {HTMLElement} button
   * @param {() => Iterable<number> | AsyncIterable<number>} steps Does each step, and yields how many
   *   milliseconds to rest after it.
   * @param {() => void} [onStop]
   */
  constructor(button, steps, onStop = () => {}) {
    this.button = button;
    this.steps = steps;
    this.onStop = onStop;
    button.addEventListener("click", () => (this.playing ? this.stop() : this.#play()));
  }

  get playing() {
    return this.#run !== null;
  }

  stop() {
    if (!this.playing) return;
    this.#run = null;
    this.button.toggleAttribute("data-playing", false);
    this.onStop();
  }

  async #play() {
    const run = (this.#run = Symbol());
    this.button.toggleAttribute("data-playing", true);
    try {
      for await (const rest of this.steps()) {
        await new Promise((resolve) => setTimeout(resolve, rest));
        if (this.#run !== run) return;
      }
    } finally {
      if (this.#run === run) this.stop();
    }
  }
}
