// The charts that Vega draws: sized to the page, coloured like the map, marked with the selection, and saved.
import { download, element, shortened } from "./dom.js";

const AXIS_ROOM = 130; // pixels that the labels at the left may take
const MARKS_IN_SVG = 2500; // more than this are quicker on a canvas
const PNG_SCALE = 3; // about 300 dots to the inch
const TAG_LETTERS = 32;

export class Figure {
  /** `onRow(row)` hears of a click on a dot. */
  constructor(holder, { spec, anchors }, onRow) {
    Object.assign(this, { spec, anchors, onRow, queue: Promise.resolve() });
    this.frame = holder.querySelector(".chart"); // none for the map, which has its own canvas
    for (const button of holder.querySelectorAll("[data-save]")) button.onclick = () => this.save(button.dataset.save);
  }

  /** Draws what has changed since the last time. */
  show({ coloring, codeOf, roster, selected }) {
    if (this.spec.datasets.dots && coloring !== this.coloring) {
      recolor(this.spec, coloring, codeOf);
      Object.assign(this, { coloring, width: null });
    }
    this.spec.datasets.chosen = selected < 0 ? [] : marksOf(this.anchors, roster, selected);
    return this.refresh();
  }

  refresh() {
    this.queue = this.queue.then(async () => {
      if (!this.frame?.clientWidth) return;
      if (this.width !== this.frame.clientWidth) await this.embed();
      else if (this.isMarkable)
        await this.embedded.view.data("chosen", structuredClone(this.spec.datasets.chosen)).runAsync();
    });
    return this.queue;
  }

  get isMarkable() {
    return Object.keys(this.anchors).length > 0;
  }

  async embed() {
    this.width = this.frame.clientWidth;
    const { title, ...spec } = structuredClone(this.spec); // the page has its own heading
    const padding = { top: 20, right: 4, bottom: 4, left: 4 };
    Object.assign(spec, { width: this.width, padding, autosize: { type: "fit-x", contains: "padding" } });
    setParameters(spec, { legendWidth: this.width - AXIS_ROOM });
    const marks = Math.max(...spec.layer.map((layer) => layer.data?.values?.length ?? 0));
    const renderer = marks > MARKS_IN_SVG ? "canvas" : "svg";
    this.embedded?.finalize();
    this.embedded = await vegaEmbed(this.frame, spec, { mode: "vega-lite", actions: false, renderer });
    this.embedded.view.addEventListener("click", (_, item) => item?.datum?.row >= 0 && this.onRow(item.datum.row));
  }

  /** At a fixed width and with its title and notes, whatever the window. */
  async save(kind) {
    const spec = structuredClone(this.spec);
    this.complete?.(spec);
    const embedded = await vegaEmbed(element("div"), spec, { mode: "vega-lite", actions: false, renderer: "svg" });
    download(`${spec.description}.${kind}`, await embedded.view.toImageURL(kind, kind === "png" ? PNG_SCALE : 1));
    embedded.finalize();
  }
}

/** Puts the map's dots, its selection and its present view into the specification that is saved. */
export function copyMap(map, spec) {
  const { roster } = map;
  const datum = (dot) => ({ x: map.x[dot], y: map.y[dot], color: map.codes[dot] });
  const chosen = map.dotAt(map.selected);
  const isShown = (dot) => dot >= 0 && map.isInView(map.spotOf(dot));
  spec.datasets.dots = [...map.rows.keys()].filter(isShown).map(datum);
  spec.datasets.chosen = isShown(chosen)
    ? [{ ...datum(chosen), name: shortened(roster.name(map.selected), TAG_LETTERS) }]
    : [];
  if (!map.isZoomed) return;
  const [[left, top], [right, bottom]] = [map.toMap([0, 0]), map.toMap([map.width, map.height])];
  spec.encoding.x.scale.domain = [left, right];
  spec.encoding.y.scale.domain = [bottom, top];
  spec.height = Math.round((spec.width * map.height) / map.width);
  spec.title.subtitle.push("A detail of the map.");
}

function setParameters(spec, values) {
  for (const parameter of spec.params ?? []) parameter.value = values[parameter.name] ?? parameter.value;
}

function recolor(spec, { parameters, encoding }, codeOf) {
  for (const dot of spec.datasets.dots) dot.color = codeOf(dot.row);
  Object.assign(spec.layer.find((layer) => layer.data?.name === "dots").encoding, encoding);
  setParameters(spec, parameters);
}

/** The data that mark an entity in a chart. charts/marking.py describes the anchors. */
function marksOf({ rows, groups, periods }, roster, at) {
  const name = shortened(roster.name(at), TAG_LETTERS);
  if (periods) {
    const steps = roster.history(at).map(({ period, group, position }) => ({ ...periods[period][group], position }));
    return steps.map((step, rank) => (rank === steps.length - 1 ? { ...step, name } : step));
  }
  const anchor = rows?.[roster.rowAt(at)] ?? groups?.[roster.columns.cluster[at]];
  const [position, low, high] = ["position", "position_low", "position_high"].map((key) => roster.value(key, at));
  return anchor
    ? [{ name, position, low, high, nearest: roster.neighbors(at)?.[0]?.similarity ?? null, ...anchor }]
    : [];
}
