// Writes labels on the map's canvas. The first to ask for a spot gets it, and a label that finds no room is left out.
import { shortened } from "./dom.js";

export const INK = "#1c1f23";
const VEIL = "rgba(255, 255, 255, 0.92)";
const FONT = "Helvetica, Arial, sans-serif";
const NAME_LETTERS = 22;
export const CHOSEN_LABEL = { size: 14, bold: true, force: true };
export const NAME_LABEL = { size: 11, color: "#454b52" };

/** "Snowe, Olympia Jean" becomes "Snowe", unless there is another. */
export function briefNames(names) {
  const heads = names.map((name) => name.split(", ")[0]);
  const isUnique = (head) => heads.indexOf(head) === heads.lastIndexOf(head);
  return heads.map((head, at) => shortened(isUnique(head) ? head : names[at], NAME_LETTERS));
}

export class Labels {
  constructor(context, width, height) {
    Object.assign(this, { context, width, height, taken: [] });
  }

  reserve(x, y, halfWidth, halfHeight) {
    this.taken.push({ x, y, halfWidth, halfHeight });
  }

  /** Beside a dot, on the first side that has room. `force` writes it above even if none has. */
  beside(text, [x, y], gap, style) {
    const [halfWidth, halfHeight] = this.halfSize(text, style);
    const [across, down] = [gap + halfWidth, gap + halfHeight];
    const sides = [
      [x, y - down],
      [x + across, y],
      [x - across, y],
      [x, y + down],
    ];
    if (sides.some((spot) => this.centered(text, spot, style)) || !style.force) return;
    this.put(text, this.inside(sides[0], halfWidth, halfHeight), style);
  }

  /** Whether there was room. `nudge` lets it move in from the edge. */
  centered(text, spot, style) {
    const [halfWidth, halfHeight] = this.halfSize(text, style);
    const [x, y] = this.inside(spot, halfWidth, halfHeight);
    const clashes = (box) =>
      Math.abs(box.x - x) < box.halfWidth + halfWidth && Math.abs(box.y - y) < box.halfHeight + halfHeight;
    if ((!style.nudge && (x !== spot[0] || y !== spot[1])) || this.taken.some(clashes)) return false;
    this.put(text, [x, y], style);
    return true;
  }

  inside([x, y], halfWidth, halfHeight) {
    const clamp = (value, room, length) => Math.max(room, Math.min(value, length - room));
    return [clamp(x, halfWidth, this.width), clamp(y, halfHeight, this.height)];
  }

  halfSize(text, { size, bold, border }) {
    this.context.font = `${bold ? "bold" : ""} ${size}px ${FONT}`;
    return [this.context.measureText(text).width / 2 + (border ? 6 : 2), size / 2 + (border ? 3 : 1)];
  }

  /** On a white outline, or with `border` on a white badge. */
  put(text, [x, y], style) {
    const { context } = this;
    const [halfWidth, halfHeight] = this.halfSize(text, style);
    this.reserve(x, y, halfWidth, halfHeight);
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round", fillStyle: VEIL });
    Object.assign(context, { strokeStyle: style.border ?? VEIL, lineWidth: style.border ? 1.5 : 4 });
    if (style.border) {
      context.beginPath();
      context.roundRect(x - halfWidth, y - halfHeight, 2 * halfWidth, 2 * halfHeight, halfHeight);
      context.fill();
      context.stroke();
    } else context.strokeText(text, x, y);
    context.fillStyle = style.color ?? INK;
    context.fillText(text, x, y + 0.5);
  }
}
