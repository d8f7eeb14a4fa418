// The restaurant as a file, with its legend and caption drawn in.

import { canvasPen, svgElement, svgPen } from "./pens.js";
import { drawTables } from "./scene.js";
import { shortened } from "./words.js";

const MARGIN = 16;
const LINE = 20;
const TYPE = 12;
const PNG_SCALE = 2;

/** @typedef {{motion: import("./motion.js").Motion, look: import("./scene.js").Look, caption: string}} Picture */

/**
 * The page's box, in the floor's coordinates, and how to fill it.
 * @param {Picture} picture
 */
function compose({ motion, look, caption }) {
  const { width, height } = motion.floor;
  const words = [
    ...(look.labels ?? []).map((name, label) => ({
      text: shortened(name, 30),
      colour: look.theme.colour(label),
    })),
    ...caption.split(". ").map((text) => ({ text, colour: "" })),
  ];
  let [x, y] = [0, LINE];
  const placed = words.map((word) => {
    const length = (word.colour ? 14 : 0) + 0.58 * TYPE * word.text.length;
    if (x && x + length > width) [x, y] = [0, y + LINE];
    const at = { ...word, x: x - width / 2, y: y + height / 2 };
    x += length + MARGIN;
    return at;
  });
  return {
    left: -width / 2 - MARGIN,
    top: -height / 2 - MARGIN,
    width: width + 2 * MARGIN,
    height: height + y + 2 * MARGIN,
    /** @param {import("./pens.js").Pen} pen */
    draw(pen) {
      drawTables(pen, motion.tables.values(), look);
      const type = { size: TYPE, weight: 400, fill: look.theme.muted, alpha: 1, start: true };
      for (const { text, colour, x, y } of placed) {
        if (colour) pen.discs([x + 4, y, 4], { fill: colour, alpha: 1 });
        pen.text(text, x + (colour ? 14 : 0), y, type);
      }
    },
  };
}

/** @param {Picture} picture */
export function pictureAsSvg(picture) {
  const { left, top, width, height, draw } = compose(picture);
  const { font, floor } = picture.look.theme;
  const svg = svgElement("svg", {
    width,
    height,
    viewBox: [left, top, width, height].join(" "),
    "font-family": font,
  });
  svg.append(svgElement("rect", { x: left, y: top, width, height, fill: floor }));
  draw(svgPen(svg));
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}

/** @param {Picture} picture */
export function pictureAsPng(picture) {
  const { left, top, width, height, draw } = compose(picture);
  const canvas = new OffscreenCanvas(PNG_SCALE * width, PNG_SCALE * height);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(PNG_SCALE, 0, 0, PNG_SCALE, -PNG_SCALE * left, -PNG_SCALE * top);
  context.fillStyle = picture.look.theme.floor;
  context.fillRect(left, top, width, height);
  draw(canvasPen(context, picture.look.theme.font));
  return canvas.convertToBlob({ type: "image/png" });
}
