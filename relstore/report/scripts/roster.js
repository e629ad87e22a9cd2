// The entities of one mode. `at` is a place in these lists; `row` is the run's own number, which charts use.
import { counted, element, swatch } from "./dom.js";

const NO_GROUP_COLOR = "#a9afb6";

export class Roster {
  constructor(view, listing, details) {
    Object.assign(this, listing, { view, details });
    this.length = this.columns.id.length;
    this.isWhole = this.rows === null;
    this.groups = new Map(view.groups.map((group) => [group.number, group]));
  }

  rowAt(at) {
    return this.rows ? this.rows[at] : at;
  }

  placeOfRow(row) {
    return this.rows ? placeIn(this.rows, row) : row;
  }

  placeOfId(id) {
    return id === null ? -1 : this.columns.id.indexOf(id);
  }

  value(column, at) {
    return this.columns[column]?.[at] ?? null;
  }

  name(at) {
    return this.value("name", at) ?? this.columns.id[at];
  }

  /** A group's swatch, and its number after `word`. */
  groupTag(number, word = "") {
    if (!number) return "none";
    const color = this.groups.get(number)?.color ?? NO_GROUP_COLOR;
    return element("span", { className: "tag" }, swatch(color), `${word}${number}`);
  }

  /** Null if they are not on the page. */
  neighbors(at) {
    const place = placeIn(this.details.places, at);
    if (place < 0) return null;
    const thousandths = this.details.thousandths[place];
    return this.details.neighbors[place].map((other, rank) => ({ at: other, similarity: thousandths[rank] / 1000 }));
  }

  /** The entity in each period of a series that it took part in. */
  history(at) {
    const [steps, place] = [this.details.history, placeIn(this.details.places, at)];
    return (steps?.x[place] ?? []).map((period, step) => ({
      period,
      group: steps.cluster[place][step],
      position: steps.position[place][step],
      moved: steps.moved[place][step],
    }));
  }

  get coverage() {
    return `This page lists ${counted(this.length)} of the ${counted(this.total)} ${this.view.nouns}.`;
  }

  /** How to find the neighbours of an id in the store. */
  lookupHint(id) {
    if (!this.view.command) return [];
    const quoted = /^\w[\w.@:/-]*$/.test(id) ? id : `'${id.replaceAll("'", "'\\''")}'`;
    return [" In the store's folder, run ", element("code", {}, `relstore similar ${quoted} ${this.view.command}`)];
  }
}

/** The place of a number in a sorted list, or -1. */
export function placeIn(sorted, wanted) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === wanted ? low : -1;
}
