// Ties the parts together: each mode's view is built when it is first opened, and then follows the state.
import { element, swatch, unpacked } from "./dom.js";
import { copyMap, Figure } from "./figures.js";
import { MapView } from "./map.js";
import { Members } from "./members.js";
import { placeIn, Roster } from "./roster.js";
import { Search } from "./search.js";
import { selectionPanel } from "./selection.js";
import { choose, onChange, readAddress, state } from "./state.js";

const RESIZE_PAUSE = 200; // milliseconds
const holders = [...document.querySelectorAll("[data-mode]")];
const chip = document.querySelector(".chip");
const views = new Map();

class ModeView {
  constructor(holder, roster) {
    Object.assign(this, { holder, roster });
    const { view } = roster;
    const pick = (at, options) => choose({ id: roster.columns.id[at] ?? null }, options);
    const goTo = (at) => pick(at).then(() => this.reveal());
    this.followNeighbor = (at) => pick(at).then(() => this.find(".selection h3").focus({ preventScroll: true }));

    this.map = this.find(".map") && new MapView(this.find(".map"), roster, pick);
    this.search = new Search(this.find(".search"), roster, (at) => pick(at).then(() => this.map?.closeUp()));
    this.members = new Members(this.find(".members"), roster, {
      pick: goTo,
      chooseGroup: (group) => choose({ group }),
    });
    this.figures = this.all("[data-chart]").map(
      (figure) => new Figure(figure, view.charts[figure.dataset.chart], (row) => pick(roster.placeOfRow(row))),
    );
    if (this.map) this.figures[0].complete = (spec) => copyMap(this.map, spec);
    this.listen();
  }

  find(selector) {
    return this.holder.querySelector(selector);
  }

  all(selector) {
    return [...this.holder.querySelectorAll(selector)];
  }

  listen() {
    this.find(".coloring")?.addEventListener("change", ({ target }) => choose({ color: String(target.selectedIndex) }));
    for (const button of this.all("[data-group]")) {
      button.onclick = () => choose({ group: state.group === button.dataset.group ? "" : button.dataset.group });
    }
    for (const button of this.all("[data-list]")) {
      button.onclick = async () => {
        await choose({ group: button.dataset.list });
        this.find(".members").scrollIntoView();
        this.find(".members select").focus({ preventScroll: true });
      };
    }
    for (const button of this.all("[data-row]")) {
      button.onclick = async () => {
        const view = await viewOf(Number(button.dataset.of));
        const id = view.roster.columns.id[view.roster.placeOfRow(Number(button.dataset.row))];
        await choose({ mode: button.dataset.of, id });
        view.reveal();
      };
    }
  }

  /** Brings the selection's dot and panel into sight. */
  reveal() {
    this.map?.closeUp();
    this.find(".explorer").scrollIntoView();
    this.find(".selection h3")?.focus({ preventScroll: true });
  }

  /** The charts take longer than the rest, and `drawn` says when they are done. */
  show() {
    const { roster } = this;
    const { colorings, coloredRows } = roster.view;
    const selected = roster.placeOfId(state.id);
    const coloring = colorings[Number(state.color)] ?? colorings[0];
    const codeOf = (row) => coloring.codes[placeIn(coloredRows, row)];
    this.showSelection(selected);
    this.showColoring(coloring, colorings.indexOf(coloring));
    for (const button of this.all("[data-group]")) button.ariaPressed = String(button.dataset.group === state.group);
    this.map?.show({ colors: coloring.colors, codeOf, selected, group: Number(state.group) });
    this.members.show(state.group, selected);
    this.drawn = this.showFigures({ coloring, codeOf, roster, selected }, this.drawn);
  }

  async showFigures(choices, earlier) {
    await earlier;
    for (const figure of this.figures) {
      await new Promise((resume) => setTimeout(resume)); // lets the browser answer the reader in between
      await figure.show(choices);
    }
  }

  showSelection(at) {
    const { roster } = this;
    chip.hidden = at < 0;
    chip.firstChild.textContent = at < 0 ? "" : roster.name(at);
    if (at === this.selected) return;
    this.selected = at;
    const panel = at < 0 ? [] : selectionPanel(roster, at, this.followNeighbor);
    if (at >= 0 && roster.columns.cluster[at] && this.map.dotAt(at) < 0) {
      panel.push(element("p", { className: "quiet" }, "It is not in the sample that the map draws."));
    }
    this.find(".selection").replaceChildren(...panel);
    for (const button of this.all(`[data-of="${state.mode}"]`)) {
      button.classList.toggle("selected", at >= 0 && Number(button.dataset.row) === roster.rowAt(at));
    }
  }

  /** The groups' colours have their key beside the map. An attribute's get a legend above it. */
  showColoring({ colors, parameters }, place) {
    if (!this.find(".coloring")) return;
    this.find(".coloring").selectedIndex = place;
    const entries = parameters.legendLabels.map((name, code) => element("li", {}, swatch(colors[code]), name));
    this.find(".legend").replaceChildren(...(place ? entries : []));
  }
}

function viewOf(mode) {
  if (!views.has(mode)) {
    const parts = Promise.all(["view", "roster", "details"].map((part) => unpacked(`${part}-${mode}`)));
    views.set(
      mode,
      parts.then((data) => new ModeView(holders[mode], new Roster(...data))),
    );
  }
  return views.get(mode);
}

const openMode = () => (Number(state.mode) in holders ? Number(state.mode) : 0);

onChange(async () => {
  document.body.ariaBusy = "true";
  const mode = openMode();
  holders.forEach((holder, place) => (holder.hidden = place !== mode));
  for (const tab of document.querySelectorAll("[data-tab]")) tab.ariaPressed = String(Number(tab.dataset.tab) === mode);
  const view = await viewOf(mode);
  if (mode !== openMode()) return;
  view.show();
  const { drawn } = view;
  drawn.then(() => drawn === view.drawn && (document.body.ariaBusy = "false"));
});

for (const tab of document.querySelectorAll("[data-tab]")) {
  tab.onclick = () => choose({ mode: tab.dataset.tab }).then(() => scrollTo(0, 0));
}
chip.querySelector("[data-reveal]").onclick = async () => (await viewOf(openMode())).reveal();
chip.querySelector("[data-clear]").onclick = async () => {
  await choose({ id: null });
  holders[openMode()].querySelector("canvas")?.focus({ preventScroll: true });
};

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(
    async () => (await viewOf(openMode())).figures.forEach((figure) => figure.refresh()),
    RESIZE_PAUSE,
  );
});
addEventListener("beforeprint", () => document.querySelectorAll("main details").forEach((part) => (part.open = true)));

readAddress();
