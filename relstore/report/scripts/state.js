// What the reader has chosen. It lives in the address, so Back, Reload and bookmarks all restore it.

const DEFAULTS = { mode: "0", id: null, group: "", color: "0" };
const listeners = [];

export const state = { ...DEFAULTS };

export function onChange(listener) {
  listeners.push(listener);
}

/** `replace` is for small steps, which would clog the Back button. */
export function choose(changes, { replace = false } = {}) {
  const otherMode = "mode" in changes && changes.mode !== state.mode;
  const next = { ...(otherMode ? DEFAULTS : state), ...changes };
  if (Object.keys(DEFAULTS).some((key) => next[key] !== state[key])) {
    const chosen = new URLSearchParams(Object.entries(next).filter(([key, value]) => value !== DEFAULTS[key]));
    history[replace ? "replaceState" : "pushState"](null, "", `#${chosen}`);
  }
  return readAddress();
}

export function readAddress() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  for (const [key, usual] of Object.entries(DEFAULTS)) state[key] = chosen.get(key) ?? usual;
  return Promise.all(listeners.map((listener) => listener()));
}

addEventListener("popstate", readAddress);
