// The search box. It matches words in any order, and ignores case, accents and punctuation.
import { counted, element } from "./dom.js";

const MOST_MATCHES = 8;
// Letters that Unicode does not take apart into a base and an accent.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };

/** The words of a text, each after a space. */
function folded(text) {
  const bare = text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}'’]/gu, "");
  const plain = bare.replace(/[øłđðħıßæœþ]/g, (letter) => PLAIN_LETTERS[letter]);
  return ` ${plain.replace(/[\p{P}\s|]+/gu, " ").trim()} `;
}

export class Search {
  constructor(holder, roster, pick) {
    Object.assign(this, { holder, roster, pick, found: [], active: -1 });
    [this.box, this.status, this.list] = ["input", "p", "ul"].map((tag) => holder.querySelector(tag));
    this.box.oninput = this.box.onfocus = () => this.look(this.box.value.trim());
    this.box.onblur = () => this.open(false);
    this.box.onkeydown = (event) => this.press(event);
    holder.querySelector(".results").onmousedown = (event) => event.preventDefault(); // the box keeps the focus
  }

  /** The very id first, then whole words, then beginnings of words, then any part. */
  matches(typed) {
    const { id: ids, name: names } = this.roster.columns;
    this.keys ??= ids.map((id, at) => folded(names?.[at] ? `${names[at]} ${id}` : id));
    const words = folded(typed).split(" ").filter(Boolean);
    const [exact, whole, begun, inside] = [[], [], [], []];
    this.keys.forEach((key, at) => {
      if (ids[at] === typed) exact.push(at);
      else if (!words.length || !words.every((word) => key.includes(word))) return;
      else if (words.every((word) => key.includes(` ${word} `))) whole.push(at);
      else if (words.every((word) => key.includes(` ${word}`))) begun.push(at);
      else inside.push(at);
    });
    whole.sort((a, b) => this.keys[a].length - this.keys[b].length);
    return { all: exact.concat(whole, begun, inside), sure: exact.length + whole.length > 0 };
  }

  look(typed) {
    this.found = [];
    if (!typed) return this.open(false);
    const { roster } = this;
    const { all, sure } = this.matches(typed);
    // 50050 is not nearly 500, so Enter must not take it.
    const missingId = !sure && /^\S*\d\S*$/.test(typed);
    const notes = [];
    if (missingId) notes.push(`No ${roster.view.noun} on this page has the id ${typed}.`);
    else if (!all.length) notes.push("Nothing on this page matches.");
    if (!sure && !roster.isWhole) notes.push(` ${roster.coverage}`, ...roster.lookupHint(missingId ? typed : "ID"));
    if (all.length > MOST_MATCHES) notes.push(` The first ${MOST_MATCHES} of ${counted(all.length)} matches:`);
    this.status.replaceChildren(...notes);
    this.found = all.slice(0, MOST_MATCHES);
    this.list.replaceChildren(...this.found.map((at, rank) => this.option(at, rank)));
    this.open(true);
    this.highlight(missingId ? -1 : 0);
  }

  option(at, rank) {
    const { roster } = this;
    const properties = { role: "option", id: `${this.list.id}-${rank}`, onclick: () => this.take(at) };
    const id = roster.value("name", at) && element("span", { className: "quiet" }, ` ${roster.columns.id[at]}`);
    return element(
      "li",
      properties,
      element("span", {}, roster.name(at), id),
      roster.groupTag(roster.columns.cluster[at]),
    );
  }

  open(isOpen) {
    this.box.ariaExpanded = String(isOpen);
  }

  highlight(rank) {
    this.active = rank;
    [...this.list.children].forEach((option, at) => (option.ariaSelected = String(at === rank)));
    this.box.setAttribute("aria-activedescendant", this.list.children[rank]?.id ?? "");
  }

  press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) this.highlight(Math.max(0, Math.min(this.active + step, this.found.length - 1)));
    else if (event.key === "Enter" && this.active in this.found) this.take(this.found[this.active]);
    else if (event.key === "Escape") this.clear();
    else return;
    event.preventDefault();
  }

  clear() {
    this.box.value = "";
    this.look("");
  }

  take(at) {
    this.clear();
    this.pick(at);
  }
}
