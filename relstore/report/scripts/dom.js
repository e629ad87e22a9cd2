// Small helpers for the page. Users' text reaches it only as text nodes.

/** A new element. Children that are null or false are left out. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

export function swatch(color) {
  return element("span", { className: "swatch", style: `background: ${color}` });
}

export function counted(count) {
  return count.toLocaleString("en");
}

export function decimal(value, digits = 2) {
  return (Number(value.toFixed(digits)) || 0).toFixed(digits).replace("-", "−");
}

export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most
    ? `${letters
        .slice(0, most - 1)
        .join("")
        .trimEnd()}…`
    : text;
}

export function download(name, href) {
  element("a", { href, download: name.replace(/[\\/:*?"<>|]/g, " ") }).click();
}

/** The data in a script tag, which holds JSON, or for large runs JSON that is compressed. */
export async function unpacked(id) {
  const tag = document.getElementById(id);
  if (tag.type === "application/json") return JSON.parse(tag.textContent);
  const letters = atob(tag.textContent);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
