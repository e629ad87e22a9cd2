// The panel beside the map, with everything that the page knows of the selected entity.
import { counted, decimal, element } from "./dom.js";

const MOST_MOVES = 6;

/** `pick(at)` selects another entity. */
export function selectionPanel(roster, at, pick) {
  const id = roster.value("name", at) && element("p", { className: "quiet" }, `Id ${roster.columns.id[at]}`);
  const facts = factsOf(roster, at).flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]);
  const heading = element("h3", { tabIndex: -1 }, roster.name(at));
  return [heading, id, element("dl", {}, ...facts), ...neighborList(roster, at, pick)].filter(Boolean);
}

function factsOf(roster, at) {
  const value = (column) => roster.value(column, at);
  const interval = value("position_low") === null ? "" : ` (95%: ${intervalText(roster, at)})`;
  const moves = roster.history(at).filter((step) => step.moved);
  const latest = moves.slice(-MOST_MOVES).map((step) => `to ${step.group} in ${roster.view.periods[step.period]}`);
  const facts = [
    ["Group", roster.groupTag(value("cluster"))],
    ["Stability", value("stability") === null ? null : decimal(value("stability"))],
    ["Position", value("position") === null ? null : decimal(value("position")) + interval],
    ["Moved", moves.length ? (moves.length > MOST_MOVES ? "…, " : "") + latest.join(", ") : null],
    ["Ties", counted(value("ties"))],
    ...roster.attributes.map(({ title, values }) => [title, values[at]]),
  ];
  return facts.filter(([, fact]) => fact !== null);
}

export function intervalText(roster, at) {
  return `${decimal(roster.value("position_low", at))} to ${decimal(roster.value("position_high", at))}`;
}

function neighborList(roster, at, pick) {
  const say = (...text) => [element("p", { className: "quiet" }, ...text)];
  const neighbors = roster.neighbors(at);
  if (roster.value("reason", at)) return say(`It cannot be compared (${roster.value("reason", at)}).`);
  if (!roster.view.keptNeighbors) return say("The run kept no neighbours.");
  if (!neighbors) return say("Its neighbours did not fit on this page.", ...roster.lookupHint(roster.columns.id[at]));
  if (!neighbors.length) return say(`No other ${roster.view.noun} is like it.`);
  const line = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const lines = neighbors.map((other) => {
    const name = element("button", { className: "link", onclick: () => pick(other.at) }, roster.name(other.at));
    return line("td", name, roster.groupTag(roster.columns.cluster[other.at]), decimal(other.similarity, 3));
  });
  return [element("table", {}, line("th", "Most alike", "Group", "Similarity"), ...lines)];
}
