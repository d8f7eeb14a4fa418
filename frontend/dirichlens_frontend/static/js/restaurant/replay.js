// Which sweep is shown: the newest, one picked with the slider, or each in turn.

import { Problem } from "../requests.js";
import { throttle } from "../throttle.js";
import { toast } from "../toast.js";
import { view } from "../view.js";
import { part } from "./element.js";
import { Player } from "./player.js";

/** @typedef {import("./history.js").Moment} Moment */

/** Milliseconds to dwell on a seating: long enough to follow tables that open and close. */
const DWELL = { quiet: 40, eventful: 350 };

/**
 * Whether some table gains or loses more than a handful of guests, as in a split or a merge.
 * @param {Moment} before @param {Moment} after
 */
function eventful(before, after) {
  const changes = new Map(before.tables.map((id, i) => [id, -before.sizes[i]]));
  after.tables.forEach((id, i) => changes.set(id, (changes.get(id) ?? 0) + after.sizes[i]));
  const guests = after.sizes.reduce((a, b) => a + b, 0);
  return [...changes.values()].some((change) => Math.abs(change) > Math.max(4, 0.005 * guests));
}

export class Replay {
  /** The sweep that the user has gone back to, or null to follow the newest. @type {number | null} */
  pinned = Math.max(0, Math.trunc(Number(view.get("sweep")))) || null;
  /** @type {Moment | null} */
  shown = null;

  /**
   * @param {HTMLElement} bar
   * @param {import("./history.js").History} history
   * @param {(moment: Moment, byHand: boolean) => void} onShow
   */
  constructor(bar, history, onShow) {
    this.bar = bar;
    this.history = history;
    this.onShow = onShow;
    /** @type {HTMLInputElement} */
    this.slider = part(bar, "input");
    this.player = new Player(
      part(bar, "[data-play]"),
      () => this.#steps(),
      () => this.seek(),
    );
    this.slider.addEventListener("input", () => this.#go(this.slider.valueAsNumber));
    part(bar, "[data-latest]").addEventListener("click", () => this.#go(Infinity));
  }

  /** @param {number} sweep */
  #go(sweep) {
    this.pinned = sweep < Number(this.slider.max) ? sweep : null;
    this.player.stop();
    this.seek();
  }

  // Browsers limit how often the address may change.
  #remember = throttle(() => view.set("sweep", this.pinned === null ? null : String(this.pinned)), 350);

  /** Show the pinned sweep, or the newest. */
  seek = throttle(async () => {
    const { history } = this;
    this.#remember();
    const moment = await history.at(this.pinned ?? Infinity).catch(report);
    if (moment && history === this.history && !this.player.playing) this.#show(moment, true);
  }, 20);

  /** The chain has moved on. */
  follow() {
    const { latest } = this.history;
    if (latest && this.pinned === null && latest !== this.shown) this.#show(latest, false);
    else this.#describe();
  }

  async *#steps() {
    this.pinned ??= 0;
    while (this.pinned !== null) {
      const { history, shown } = this;
      /** @type {Moment | undefined} */
      const next = await history.after(this.pinned).catch(report);
      if (!this.player.playing) return;
      if (history !== this.history) continue;
      if (!next) return;
      this.pinned = next.sweep === history.latest?.sweep ? null : next.sweep;
      this.#show(next, false);
      yield shown && eventful(shown, next) ? DWELL.eventful : DWELL.quiet;
    }
  }

  /** @param {Moment} moment @param {boolean} byHand */
  #show(moment, byHand) {
    this.shown = moment;
    this.#describe();
    this.onShow(moment, byHand);
  }

  #describe() {
    const { latest, warmup } = this.history;
    if (!latest || !this.shown) return;
    const [sweep, last] = [this.shown.sweep, latest.sweep].map((number) => number.toLocaleString("en"));
    const words = `Sweep ${sweep} of ${last}${this.shown.sweep <= warmup ? ", warm-up" : ""}`;
    this.slider.max = String(latest.sweep);
    this.slider.value = String(this.pinned ?? latest.sweep);
    this.slider.ariaValueText = part(this.bar, ".position").textContent = words;
    this.slider.style.setProperty("--warmup", `${(100 * warmup) / latest.sweep}%`);
    part(this.bar, "[data-latest]").disabled = this.pinned === null;
  }
}

/** @param {unknown} error @returns {undefined} */
function report(error) {
  if (!(error instanceof Problem)) throw error;
  toast(error.message);
}
