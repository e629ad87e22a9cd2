// Turns the wheel, drags, pinches, taps and keys on a map's canvas into calls of the map.

const TAP_SLOP = 6; // pixels that a tap may wander
const MOUSE_REACH = 24; // pixels within which the nearest dot is taken
const FINGER_REACH = 36;
const SCROLL_PAUSE = 300; // milliseconds. A reader who is scrolling past the map does not mean to zoom it
const KEY_PAN = 60; // pixels
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const ZOOM_STEP = 1.8;

export function listenTo(canvas, map) {
  const pointers = new Map();
  let travelled = 0;
  let lastScroll = -Infinity;
  const spot = (event) => [event.offsetX, event.offsetY];

  addEventListener("scroll", (event) => (lastScroll = event.timeStamp), { passive: true });
  canvas.addEventListener("wheel", wheel, { passive: false });
  canvas.ondblclick = (event) => map.zoomBy(ZOOM_STEP, spot(event));
  canvas.onpointerleave = () => map.hover(-1);
  canvas.onpointercancel = (event) => pointers.delete(event.pointerId);

  function wheel(event) {
    const isScrolling = event.timeStamp - lastScroll < SCROLL_PAUSE || (event.deltaY > 0 && !map.isZoomed);
    if (isScrolling && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 30;
    map.zoomBy(2 ** (-pixels / (event.ctrlKey ? 100 : 250)), spot(event));
  }

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    travelled = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, spot(event));
    canvas.setPointerCapture(event.pointerId);
  };

  canvas.onpointermove = (event) => {
    const [before, now] = [pointers.get(event.pointerId), spot(event)];
    if (!before) return map.hover(map.nearest(now, MOUSE_REACH));
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, now);
    travelled += distance(before, now);
    if (other) map.zoomBy(distance(now, other) / (distance(before, other) || 1), other);
    else if (travelled > TAP_SLOP) map.panBy(now[0] - before[0], now[1] - before[1]);
  };

  canvas.onpointerup = (event) => {
    if (!pointers.delete(event.pointerId) || travelled > TAP_SLOP) return;
    map.pickDot(map.nearest(spot(event), event.pointerType === "touch" ? FINGER_REACH : MOUSE_REACH));
  };

  canvas.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (arrow && event.shiftKey) map.panBy(-arrow[0] * KEY_PAN, -arrow[1] * KEY_PAN);
    else if (arrow) map.step(arrow);
    else if (event.key === "+" || event.key === "=") map.zoomBy(ZOOM_STEP);
    else if (event.key === "-") map.zoomBy(1 / ZOOM_STEP);
    else if (event.key === "0") map.zoomBy(0);
    else if (event.key === "Escape") map.pickDot(-1);
    else return;
    event.preventDefault();
  };
}

export function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}
