// The map, on a canvas: its view, its dots, and what is written over them. `dot` is a place in the map's own lists.
import { element, shortened } from "./dom.js";
import { distance, listenTo, ZOOM_STEP } from "./gestures.js";
import { briefNames, CHOSEN_LABEL, INK, Labels, NAME_LABEL } from "./map_labels.js";
import { placeIn } from "./roster.js";

const MOST_ZOOM = 200;
const MAP_MARGIN = 34; // pixels, for labels
const NAMED_DOTS = 130; // names appear once no more dots than this are in view,
const ROOM_PER_NAME = 1800; // or once each has this many square pixels
const FEW_GROUPS = 8;
const FADED = 0.14;
const CLOSE_UP_DOTS = 1500; // about this many stay in view when the map flies to a selection

export class MapView {
  /** `pick(at, options)` selects an entity, or none with -1. */
  constructor(holder, roster, pick) {
    Object.assign(this, roster.view.map, { holder, roster, pick, zoom: 1, center: [0, 0], hovered: -1, selected: -1 });
    [this.canvas, this.tip] = ["canvas", ".tip"].map((selector) => holder.querySelector(selector));
    this.places = this.rows.map((row) => roster.placeOfRow(row));
    this.reach = [this.x, this.y].map((values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0.1));
    holder.style.setProperty("--shape", this.reach[0] / this.reach[1]);
    for (const button of holder.querySelectorAll("[data-zoom]")) {
      button.onclick = () => this.zoomBy({ in: ZOOM_STEP, out: 1 / ZOOM_STEP, home: 0 }[button.dataset.zoom]);
    }
    listenTo(this.canvas, this);
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
  }

  /** `codeOf(row)` gives a place in `colors`. `group` is the one to bring out, or 0. */
  show({ colors, codeOf, selected, group }) {
    const isNew = selected !== this.selected;
    Object.assign(this, { colors, selected, group, codes: this.rows.map(codeOf) });
    this.neighbors = (selected < 0 ? [] : (this.roster.neighbors(selected) ?? [])).map(({ at }) => this.dotAt(at));
    this.measure();
    const dot = this.dotAt(selected);
    if (isNew && dot >= 0 && !this.isInView(this.spotOf(dot))) this.moveTo([this.x[dot], this.y[dot]]);
    this.draw();
  }

  dotAt(at) {
    return placeIn(this.places, at);
  }

  get isZoomed() {
    return this.zoom > 1;
  }

  measure() {
    if (!this.canvas.clientWidth) return;
    [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    const room = [this.width, this.height].map((length, axis) => (length / 2 - MAP_MARGIN) / this.reach[axis]);
    this.fit = Math.min(...room);
  }

  toScreen([x, y]) {
    const scale = this.fit * this.zoom;
    return [this.width / 2 + (x - this.center[0]) * scale, this.height / 2 - (y - this.center[1]) * scale];
  }

  toMap([left, top]) {
    const scale = this.fit * this.zoom;
    return [this.center[0] + (left - this.width / 2) / scale, this.center[1] - (top - this.height / 2) / scale];
  }

  spotOf(dot) {
    return this.toScreen([this.x[dot], this.y[dot]]);
  }

  isInView([left, top]) {
    return left >= 0 && left <= this.width && top >= 0 && top <= this.height;
  }

  /** The map cannot be pushed out of sight, and is centred when it is whole. */
  moveTo(center) {
    const slack = this.reach.map((reach) => reach * Math.min(1, 2 * (1 - 1 / this.zoom)));
    this.center = center.map((value, axis) => Math.max(-slack[axis], Math.min(value, slack[axis])));
    this.holder.dataset.zoomed = this.zoom.toFixed(2);
    this.hover(-1);
    this.redraw();
  }

  /** The spot `about` stays where it is. By default that is the selection, or else the middle. */
  zoomBy(factor, about) {
    const dot = this.dotAt(this.selected);
    about ??= dot >= 0 && this.isInView(this.spotOf(dot)) ? this.spotOf(dot) : [this.width / 2, this.height / 2];
    const before = this.toMap(about);
    this.zoom = Math.max(1, Math.min(this.zoom * factor, MOST_ZOOM));
    const after = this.toMap(about);
    this.moveTo(this.center.map((value, axis) => value + before[axis] - after[axis]));
  }

  panBy(right, down) {
    this.moveTo(this.toMap([this.width / 2 - right, this.height / 2 - down]));
  }

  /** In a crowd, a selection that was made elsewhere needs a closer look. */
  closeUp() {
    const dot = this.dotAt(this.selected);
    if (dot < 0 || this.rows.length < 2 * CLOSE_UP_DOTS) return;
    this.zoom = Math.max(this.zoom, Math.sqrt(this.rows.length / CLOSE_UP_DOTS));
    this.moveTo([this.x[dot], this.y[dot]]);
  }

  /** The dot for which `cost(spot, dot)` is least and below `most`, or -1. */
  cheapest(cost, most) {
    let best = -1;
    for (let dot = 0; dot < this.rows.length; dot++) {
      const own = cost(this.spotOf(dot), dot);
      if (own < most) [best, most] = [dot, own];
    }
    return best;
  }

  /** The selection wins wherever its ring is pointed at. */
  nearest(pointer, reach) {
    const chosen = this.dotAt(this.selected);
    if (chosen >= 0 && distance(this.spotOf(chosen), pointer) <= this.radius + 4) return chosen;
    return this.cheapest((spot) => distance(spot, pointer), reach);
  }

  /** Select the next dot in a direction, preferring those that lie straight ahead. */
  step([right, down]) {
    const current = this.dotAt(this.selected);
    const from = current < 0 ? [this.width / 2, this.height / 2] : this.spotOf(current);
    const next = this.cheapest(([left, top]) => {
      if (current < 0) return distance([left, top], from);
      const ahead = (left - from[0]) * right + (top - from[1]) * down;
      const aside = Math.abs((left - from[0]) * down + (top - from[1]) * right);
      return ahead > 0 ? ahead + 2 * aside : Infinity;
    }, Infinity);
    if (next >= 0) this.pick(this.places[next], { replace: current >= 0 });
  }

  pickDot(dot) {
    this.pick(this.places[dot] ?? -1);
  }

  hover(dot) {
    if (dot === this.hovered) return;
    this.hovered = dot;
    this.tip.hidden = dot < 0;
    if (dot >= 0) {
      const [at, [left, top]] = [this.places[dot], this.spotOf(dot)];
      const group = this.roster.groupTag(this.roster.columns.cluster[at], "Group ");
      this.tip.replaceChildren(element("strong", {}, this.roster.name(at)), group);
      const leftmost = Math.max(0, Math.min(left - this.tip.offsetWidth / 2, this.width - this.tip.offsetWidth));
      this.tip.style.translate = `${leftmost}px ${top - this.tip.offsetHeight - 12}px`;
    }
    this.redraw();
  }

  /** In pixels: smaller in a crowd, and larger from close up. */
  get radius() {
    return Math.max(1.1, Math.min((0.17 * this.fit * this.zoom ** 0.7) / this.rows.length ** 0.4, 7.5));
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.measure();
      this.draw();
    });
  }

  draw() {
    if (!this.codes || !this.canvas.clientWidth) return;
    const sharpness = Math.max(devicePixelRatio, 2); // for print too
    Object.assign(this.canvas, { width: this.width * sharpness, height: this.height * sharpness });
    const context = this.canvas.getContext("2d");
    context.scale(sharpness, sharpness);
    const inView = [...this.rows.keys()].filter((dot) => this.isInView(this.spotOf(dot)));
    const isFaded = (dot) => this.group && this.roster.columns.cluster[this.places[dot]] !== this.group;
    const isSparse = inView.length <= Math.max(NAMED_DOTS, (this.width * this.height) / ROOM_PER_NAME);
    const opacity = isSparse ? 0.95 : 0.8;
    for (const dot of inView) {
      context.globalAlpha = isFaded(dot) ? FADED : opacity;
      this.circle(context, dot, this.radius).fill();
    }
    context.globalAlpha = 1;
    this.drawSelection(context);
    this.drawLabels(context, isSparse ? inView : [], isFaded);
  }

  circle(context, dot, radius) {
    context.fillStyle = this.colors[this.codes[dot]];
    context.beginPath();
    context.arc(...this.spotOf(dot), radius, 0, 2 * Math.PI);
    return context;
  }

  drawSelection(context) {
    const [chosen, neighbors] = [this.dotAt(this.selected), this.neighbors.filter((dot) => dot >= 0)];
    Object.assign(context, { strokeStyle: `${INK}66`, lineWidth: 1 });
    for (const dot of chosen < 0 ? [] : neighbors) {
      context.beginPath();
      context.moveTo(...this.spotOf(chosen));
      context.lineTo(...this.spotOf(dot));
      context.stroke();
    }
    const radius = Math.max(this.radius, 3.5);
    for (const dot of [...neighbors, this.hovered, chosen].filter((each) => each >= 0)) {
      Object.assign(context, { strokeStyle: INK, lineWidth: dot === chosen ? 3 : 1.2 });
      this.circle(context, dot, dot === chosen ? radius + 3 : radius).fill();
      context.stroke();
    }
  }

  /** In order of importance: the selection, the groups, its neighbours, and everyone else. */
  drawLabels(context, named, isFaded) {
    const labels = new Labels(context, this.width, this.height);
    const chosen = this.dotAt(this.selected);
    const near = this.neighbors.filter((dot) => dot >= 0 && this.isInView(this.spotOf(dot)));
    labels.reserve(this.width - 60, this.height - 24, 56, 18); // the zoom buttons
    const nameOf = (dot) => this.roster.name(this.places[dot]);
    for (const dot of [...named, ...near]) labels.reserve(...this.spotOf(dot), this.radius - 1, this.radius - 1);
    if (chosen >= 0 && this.isInView(this.spotOf(chosen))) {
      labels.beside(shortened(nameOf(chosen), 36), this.spotOf(chosen), this.radius + 6, CHOSEN_LABEL);
      labels.reserve(...this.spotOf(chosen), this.radius + 4, this.radius + 4);
    }
    this.labelGroups(labels, named);
    const dots = [...new Set([...near, ...named.filter((dot) => !isFaded(dot))])].filter((dot) => dot !== chosen);
    briefNames(dots.map(nameOf)).forEach((name, at) => {
      labels.beside(name, this.spotOf(dots[at]), Math.max(this.radius, 4), NAME_LABEL);
    });
  }

  /** In the heart of a crowd, or above a group whose dots can be counted. */
  labelGroups(labels, named) {
    const groups = this.roster.view.groups.filter(
      ({ heart, number }) => heart && (!this.group || number === this.group),
    );
    const size = this.width < 500 ? 11 : 13;
    for (const { heart, number, keyword, color } of groups) {
      let spot = this.toScreen(heart);
      if (!this.isInView(spot)) continue;
      const own = named.filter((dot) => this.roster.columns.cluster[this.places[dot]] === number);
      const [top] = own.map((dot) => this.spotOf(dot)).sort((a, b) => a[1] - b[1]);
      if (top) spot = [top[0], top[1] - this.radius - size - 2];
      const tries = [keyword && `${number}: ${keyword}`, groups.length <= FEW_GROUPS && `Group ${number}`, `${number}`];
      const style = { size, bold: true, nudge: true, border: color };
      const spots = [0, -2, 2, -4, 4].map((lines) => [spot[0], spot[1] + lines * size]);
      spots.some((each) => tries.filter(Boolean).some((text) => labels.centered(text, each, style)));
    }
  }
}
