// What alpha means: the restaurant guest by guest, with the plots that share its alpha.

import { Problem } from "../requests.js";
import { part } from "../restaurant/element.js";
import { follower } from "../restaurant/following.js";
import { Player } from "../restaurant/player.js";
import { Restaurant } from "../restaurant/restaurant.js";
import { offerFiles } from "../restaurant/saving.js";
import { throttle } from "../throttle.js";
import { Arrivals, oneByOne } from "./arrivals.js";
import { Dials } from "./dials.js";

/** @param {HTMLElement} section */
export function mount(section) {
  const room = new Restaurant(part(section, ".restaurant"), { guests: "guests" });
  const story = part(section, ".story");
  const handle = part(section, "[name=guests]");
  const dials = new Dials(part(section, ".dials"), "", update);
  /** @type {Arrivals | undefined} */
  let arrivals;

  /** @param {string} name @param {string[]} more Dials that it follows besides alpha. */
  const plot = (name, ...more) =>
    follower(section, name, () => `/ui/priors/${name}?${dials.query("alpha", "seed", ...more)}`);
  const plots = [throttle(plot("growth", "guests"), 300), plot("sticks"), plot("triangle")];

  const fetchArrivals = throttle(async () => {
    const [alpha, seed] = [dials.get("alpha"), dials.get("seed")];
    if (arrivals?.alpha === alpha && arrivals.seed === seed) return;
    try {
      const fresh = arrivals?.seed !== seed;
      arrivals = await Arrivals.drawn(alpha, seed);
      if (fresh) room.clear();
      seat();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      story.textContent = error.message;
    }
  }, 30);

  function seat() {
    if (!arrivals) return;
    const guests = dials.get("guests");
    // Each dot stays one guest, however small the screen: here they are to be counted.
    room.show(arrivals.seating(guests), 1);
    room.select(arrivals.tables[guests - 1]);
    story.textContent = `${arrivals.story(guests)}\n${arrivals.count(guests)}`;
  }

  function update() {
    seat();
    for (const refresh of [fetchArrivals, ...plots]) refresh();
  }

  // A run only borrows the handle. However it ends, the number of guests is then what the user asked for.
  let invited = 0;
  const player = new Player(
    part(section, "[data-play]"),
    () => {
      story.ariaLive = "off";
      room.clear();
      invited = handle.valueAsNumber;
      return oneByOne(invited, (seated) => {
        handle.value = seated;
        handle.dispatchEvent(new Event("input"));
        update();
      });
    },
    () => {
      story.ariaLive = null;
      dials.set("guests", invited);
    },
  );
  handle.addEventListener("input", (/** @type {Event} */ event) => {
    if (!event.isTrusted) return;
    invited = handle.valueAsNumber;
    player.stop();
  });
  part(section, "[data-next]").addEventListener("click", () => {
    const next = handle.valueAsNumber + 1;
    player.stop();
    dials.set("guests", next);
  });
  offerFiles(section, room, "restaurant-process", () => `α = ${dials.get("alpha")}`);
  update();
}
