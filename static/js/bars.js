// Keeps each freshness bar fading between one refresh and the next.
"use strict";

const firstShown = new WeakMap();

function fadeBars() {
  for (const bar of document.querySelectorAll("progress[data-freshness]")) {
    const { at, freshness, halfLife } = bar.dataset;
    // Counted from when the reading arrived, since the viewer's clock may be wrong.
    if (firstShown.get(bar)?.at !== at) firstShown.set(bar, { at, time: performance.now() });
    const elapsed = performance.now() - firstShown.get(bar).time;
    const value = Number(freshness) * 0.5 ** (elapsed / Number(halfLife));
    if (Math.abs(bar.value - value) < 0.001) continue;
    bar.value = value;
    bar.nextElementSibling.textContent = `${Math.round(value * 100)}%`;
  }
}

setInterval(fadeBars, 200);
