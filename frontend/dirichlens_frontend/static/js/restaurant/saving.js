// The save menu of a card that holds a restaurant.

import { saveCsv, saveFile } from "../download.js";

/**
 * @param {Element} card
 * @param {import("./restaurant.js").Restaurant} room
 * @param {string} name Of the files, without an ending.
 * @param {() => string} [title] Written under the picture.
 */
export function offerFiles(card, room, name, title = () => "") {
  for (const button of card.querySelectorAll("[data-picture]")) {
    const format = button.getAttribute("data-picture");
    button.addEventListener("click", async () => {
      if (format === "csv") saveCsv(`${name}.csv`, room.csv());
      else saveFile(`${name}.${format}`, format === "svg" ? room.svg(title()) : await room.png(title()));
    });
  }
}
