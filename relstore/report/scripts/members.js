// The table of members: one group or all, to read, sort and download.
import { counted, decimal, download, element } from "./dom.js";
import { intervalText } from "./selection.js";

const FIRST_LINES = 12;
const MORE_LINES = 100;
const FIGURES = {
  likeness: ["Typicality", "Mean similarity to the other members of its group"],
  stability: ["Stability", "How often it stays with its group when the data are resampled"],
  position: ["Position", "Its place along the main division"],
};
const inOrder = new Intl.Collator("en", { numeric: true }).compare;

export class Members {
  constructor(holder, roster, { pick, chooseGroup }) {
    Object.assign(this, { holder, roster, pick, group: null, selected: -1 });
    this.columns = columnsOf(roster);
    this.sorted = this.columns.find((column) => column.key === "likeness") ?? this.columns[0];
    this.descending = this.sorted.isNumber;
    [this.chooser, this.more] = ["select", "[data-more]"].map((selector) => holder.querySelector(selector));
    this.chooser.onchange = () => chooseGroup(this.chooser.value);
    this.more.onclick = () => this.showMore();
    holder.querySelector("[data-download]").onclick = () => this.save();
    holder.querySelector("thead").append(element("tr", {}, ...this.columns.map((column) => this.head(column))));
  }

  head(column) {
    const button = element("button", { onclick: () => this.sortBy(column), title: column.about ?? "" }, column.title);
    column.head = element("th", { scope: "col", className: column.isNumber ? "" : "text" }, button);
    return column.head;
  }

  show(group, selected) {
    this.selected = selected;
    this.chooser.value = group;
    if (group === this.group) return this.markSelected();
    this.group = group;
    const groups = this.roster.columns.cluster;
    this.places = [...groups.keys()].filter((at) => !group || groups[at] === Number(group));
    this.sort();
  }

  sortBy(column) {
    this.descending = column === this.sorted ? !this.descending : column.isNumber && column.key !== "cluster";
    this.sorted = column;
    this.sort();
  }

  sort() {
    const { values, isNumber } = this.sorted;
    const sign = this.descending ? -1 : 1;
    this.places.sort((a, b) => {
      const [first, second] = [values[a], values[b]];
      if (first === null || second === null) return (first === null) - (second === null);
      return sign * (isNumber ? first - second : inOrder(first, second));
    });
    for (const column of this.columns) column.head.ariaSort = null;
    this.sorted.head.ariaSort = this.descending ? "descending" : "ascending";
    this.holder.querySelector("tbody").replaceChildren();
    this.addLines(this.places.length < 2 * FIRST_LINES ? this.places.length : FIRST_LINES);
  }

  showMore() {
    const [first] = this.addLines(MORE_LINES);
    first.querySelector("button").focus({ preventScroll: true });
  }

  addLines(count) {
    const body = this.holder.querySelector("tbody");
    const lines = this.places.slice(body.rows.length, body.rows.length + count).map((at) => this.line(at));
    body.append(...lines);
    this.more.hidden = body.rows.length === this.places.length;
    const partial = this.roster.isWhole ? "" : ` ${this.roster.coverage} For all, run: relstore export clusters`;
    const status = `Showing ${counted(body.rows.length)} of ${counted(this.places.length)}.${partial}`;
    this.holder.querySelector("[role=status]").textContent = status;
    this.markSelected();
    return lines;
  }

  line(at) {
    const [, ...others] = this.columns;
    const name = element("button", { className: "link", onclick: () => this.pick(at) }, this.roster.name(at));
    const cells = others.map(({ values, text, isNumber }) =>
      element("td", { className: isNumber ? "" : "text" }, values[at] === null ? "" : (text?.(at) ?? values[at])),
    );
    return element("tr", {}, element("td", {}, name), ...cells);
  }

  markSelected() {
    [...this.holder.querySelector("tbody").rows].forEach((line, rank) =>
      line.classList.toggle("selected", this.places[rank] === this.selected),
    );
  }

  save() {
    const { columns, attributes, view } = this.roster;
    const { id, name, cluster, ...figures } = columns;
    const own = Object.entries({ id, name, cluster: cluster.map((number) => number || null), ...figures });
    const fields = [...own.filter(([, values]) => values), ...attributes.map(({ title, values }) => [title, values])];
    const lines = this.places.map((at) => fields.map(([, values]) => csvCell(values[at])).join(","));
    const header = fields.map(([title]) => csvCell(title)).join(",");
    // Excel reads UTF-8 only after a byte order mark.
    const file = new Blob(["\ufeff", header, "\n", lines.join("\n"), "\n"], { type: "text/csv" });
    const which = (this.group ? ` in group ${this.group}` : "") + (this.roster.isWhole ? "" : " (part)");
    download(`${view.nouns}${which}.csv`, URL.createObjectURL(file));
  }
}

function columnsOf(roster) {
  const { columns, attributes, view } = roster;
  const number = (key, title, text, about) =>
    columns[key] && { key, title, text, about, values: columns[key], isNumber: true };
  const names = columns.name ? columns.id.map((_, at) => roster.name(at)) : columns.id;
  return [
    { title: view.noun[0].toUpperCase() + view.noun.slice(1), values: names, isNumber: false },
    number("cluster", "Group", (at) => roster.groupTag(columns.cluster[at])),
    ...Object.entries(FIGURES).map(([key, [title, about]]) =>
      number(key, title, (at) => decimal(columns[key][at]), about),
    ),
    number("position_low", "95% interval", (at) => intervalText(roster, at)),
    number("ties", "Ties", (at) => counted(columns.ties[at])),
    ...attributes.map((each) => ({ ...each, isNumber: each.values.some((value) => typeof value === "number") })),
  ].filter(Boolean);
}

/** Text that a spreadsheet would run gets an apostrophe before it, as in `relstore export`. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const risky = /^'*(\s*[=+\-@]|[\t\r])/.test(value) && !/^'*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$/.test(value);
  const text = risky ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
