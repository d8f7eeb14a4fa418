// The same guests in three restaurants that differ only in alpha.

import { Problem } from "../requests.js";
import { part } from "../restaurant/element.js";
import { Player } from "../restaurant/player.js";
import { Restaurant } from "../restaurant/restaurant.js";
import { offerFiles } from "../restaurant/saving.js";
import { throttle } from "../throttle.js";
import { Arrivals, oneByOne } from "./arrivals.js";
import { Dials } from "./dials.js";

/** @param {HTMLElement} section */
export function mount(section) {
  const guests = Number(section.dataset.guests);
  const cards = [...section.querySelectorAll("[data-alpha]")].map((card) => {
    const alpha = Number(card.getAttribute("data-alpha"));
    const room = new Restaurant(part(card, ".restaurant"), { guests: "guests" });
    offerFiles(card, room, `restaurant-alpha-${alpha}`, () => `α = ${alpha}`);
    return { alpha, room, count: part(card, "[data-count]") };
  });
  /** @type {Arrivals[]} */
  let draws = [];

  /** @param {number} seated */
  function seat(seated) {
    draws.forEach((arrivals, i) => {
      cards[i].room.show(arrivals.seating(seated), 1);
      cards[i].count.textContent = arrivals.count(seated);
    });
  }

  function empty() {
    for (const { room } of cards) room.clear();
  }

  const draw = throttle(async () => {
    try {
      draws = await Promise.all(cards.map(({ alpha }) => Arrivals.drawn(alpha, dials.get("seed"))));
      player.stop();
      empty();
      seat(guests);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      for (const { count } of cards) count.textContent = error.message;
    }
  }, 30);

  const dials = new Dials(part(section, "form"), "compared.", draw);
  const player = new Player(part(section, "[data-play]"), () => {
    empty();
    return oneByOne(guests, seat);
  });
  draw();
}
