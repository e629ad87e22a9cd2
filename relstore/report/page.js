// Draws the charts and runs the search. Users' text reaches the page only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const MOST_MATCHES = 8;
const AXIS_ROOM = 130; // pixels that the labels at the left may take
const MARKS_IN_SVG = 1500; // more than this are quicker on a canvas

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function setParameters(spec, values) {
  for (const parameter of spec.params ?? []) parameter.value = values[parameter.name] ?? parameter.value;
}

class Figure {
  constructor(holder) {
    this.holder = holder;
    this.spec = data.charts[holder.dataset.chart];
    this.drawn = Promise.resolve();
    for (const button of holder.parentNode.querySelectorAll("[data-save]")) {
      button.onclick = () => this.save(button.dataset.save);
    }
  }

  draw() {
    this.width = this.holder.clientWidth;
    this.drawn = this.drawn.then(async () => {
      const spec = structuredClone(this.spec);
      Object.assign(spec, { width: this.width, autosize: { type: "fit-x", contains: "padding" } });
      setParameters(spec, { legendWidth: this.width - AXIS_ROOM });
      const marks = spec.datasets?.dots ?? spec.layer?.[0].data?.values ?? [];
      const renderer = marks.length > MARKS_IN_SVG ? "canvas" : "svg";
      this.embedded?.finalize();
      this.embedded = await vegaEmbed(this.holder, spec, { mode: "vega-lite", actions: false, renderer });
      this.embedded.view.addEventListener("click", (_, item) => this.onRow?.(item?.datum?.row));
    });
    return this.drawn;
  }

  recolor({ values, parameters, encoding }) {
    this.spec.datasets.dots.forEach((dot, at) => (dot.color = values[at]));
    Object.assign(this.spec.layer[0].encoding, encoding);
    setParameters(this.spec, parameters);
    this.draw();
  }

  async ring(points) {
    this.spec.datasets.chosen = points;
    await this.drawn;
    await this.embedded?.view.data("chosen", structuredClone(points)).runAsync();
  }

  async save(kind) {
    const href = await this.embedded.view.toImageURL(kind, kind === "png" ? 3 : 1);
    Object.assign(element("a"), { href, download: `${this.spec.description}.${kind}` }).click();
  }
}

class Search {
  constructor(section, known, map) {
    Object.assign(this, { known, map });
    [this.box, this.matches, this.found] = ["input", ".matches", ".found"].map((s) => section.querySelector(s));
    this.box.oninput = () => this.look(this.box.value);
  }

  name(at) {
    const [name, id] = [this.known.names[at], this.known.ids[at]];
    return name ? `${name} (${id})` : id;
  }

  button(at) {
    return Object.assign(element("button", this.name(at)), { onclick: () => this.pick(at) });
  }

  look(typed) {
    const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
    const { ids, names, rows, total } = this.known;
    const wanted = plain(typed);
    if (!wanted) return this.matches.replaceChildren();
    this.keys ??= rows.map((_, at) => [plain(ids[at]), plain(names[at])]);
    // The very id first, then equal names, then those that start with it, then those that hold it.
    const ranks = [[], [], [], []];
    this.keys.forEach((keys, at) => {
      if (ids[at] === typed) ranks[0].push(at);
      else if (keys.includes(wanted)) ranks[1].push(at);
      else if (keys.some((key) => key.startsWith(wanted))) ranks[2].push(at);
      else if (keys.some((key) => key.includes(wanted))) ranks[3].push(at);
    });
    const [best, ...others] = ranks.flat();
    const items = others.slice(0, MOST_MATCHES).map((at) => element("li", this.button(at)));
    if (others.length > MOST_MATCHES) items.push(element("li", `and ${others.length - MOST_MATCHES} more`));
    this.matches.replaceChildren(...(items.length ? [element("li", "Also:"), ...items] : []));
    if (best !== undefined) return this.show(best);
    this.miss(`Nothing ${rows.length < total ? "in the sample " : ""}matches.`);
  }

  miss(why) {
    this.found.replaceChildren(element("p", why));
    this.map?.ring([]);
  }

  pick(at) {
    this.box.value = "";
    this.matches.replaceChildren();
    this.show(at);
    this.found.scrollIntoView({ block: "nearest" });
  }

  pickRow(row) {
    const at = this.known.rows.indexOf(row);
    if (at >= 0) this.pick(at);
    else if (row !== undefined) this.miss("That one is outside the search's sample.");
  }

  show(at) {
    const { neighbors, similarities, clusters, reasons, x, y } = this.known;
    const near = neighbors[at] ?? [];
    const line = (tag, ...cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
    const lines = near.map((other, rank) =>
      line("td", this.button(other), clusters[other], (similarities[at][rank] / 1000).toFixed(3)),
    );
    let about = `Cluster ${clusters[at]}.`;
    if (reasons[at]) about = `It has no similarities (${reasons[at]}).`;
    else if (!neighbors[at]) about += " It is outside the sample, so its neighbours are not on this page.";
    else if (!near.length) about += " The run kept no neighbours for it.";
    const table = near.length ? [element("table", line("th", "Neighbour", "Cluster", "Similarity"), ...lines)] : [];
    this.found.replaceChildren(element("h4", this.name(at)), element("p", about), ...table);
    const points = [...near, at].map((each) => ({ x: x[each], y: y[each], first: each === at }));
    this.map?.ring(reasons[at] ? [] : points);
  }
}

const figures = [...document.querySelectorAll("[data-chart]")].map((holder) => new Figure(holder));

for (const section of document.querySelectorAll("[data-mode]")) {
  const known = data.modes[section.dataset.mode];
  const dotted = figures.filter((figure) => section.contains(figure.holder) && figure.spec.datasets);
  const search = new Search(section, known, dotted[0]);
  for (const figure of dotted) figure.onRow = (row) => search.pickRow(row);
  for (const button of section.querySelectorAll("[data-row]")) {
    button.onclick = () => search.pickRow(Number(button.dataset.row));
  }
  section.querySelector("select")?.addEventListener("change", ({ target }) => {
    for (const figure of dotted) figure.recolor(known.colorings[target.selectedIndex]);
  });
  if (known.rows.length) search.show(0);
}

for (const figure of figures) {
  await figure.draw();
  await new Promise((resume) => setTimeout(resume)); // lets the browser show each chart as it comes
}
document.body.dataset.ready = "";

let resizing;
new ResizeObserver(() => {
  clearTimeout(resizing);
  resizing = setTimeout(() => figures.filter((f) => f.width !== f.holder.clientWidth).forEach((f) => f.draw()), 200);
}).observe(document.body);
