// Keys, taps and swipes. Keys go by their place on the keyboard, so every layout plays alike.

const SWIPE = 28; // Pixels for each move.
const MOVE_KEYS = {
  ArrowUp: "u", ArrowDown: "d", ArrowLeft: "l", ArrowRight: "r",
  KeyW: "u", KeyS: "d", KeyA: "l", KeyD: "r",
};

/** A key makes a move, or presses the button on the page whose data-keys has its code. */
function listenToKeys({ onMove, onEscape }) {
  document.addEventListener("keydown", (event) => {
    const { code, target } = event;
    const isElsewhere = target.matches("input") || document.querySelector("dialog[open]");
    if (event.ctrlKey || event.metaKey || event.altKey || isElsewhere) return;
    const button = document.querySelector(`[data-keys~="${code}"]:not([hidden], dialog *)`);
    if (event.key === "Escape") onEscape();
    else if (MOVE_KEYS[code]) onMove(MOVE_KEYS[code]);
    else if (!button) return;
    else if (!event.repeat || "repeats" in button.dataset) button.click();
    event.preventDefault();
  });
}

/** Name each letter key as the keyboard does, in the browsers that can tell. */
async function labelKeys() {
  const layout = await navigator.keyboard?.getLayoutMap().catch(() => null);
  for (const label of document.querySelectorAll("kbd")) {
    label.textContent = label.textContent.replace(/\b[A-Z]\b/g, (letter) =>
      (layout?.get(`Key${letter}`) ?? letter).toUpperCase(),
    );
  }
}

/** A drag moves once for each stretch of it. A second finger makes it a pinch, which is the browser's. */
function listenToPointer(canvas, { onMove, onTap }) {
  let from = null;
  addEventListener("pointerdown", ({ target, isPrimary, button, pointerId, offsetX: x, offsetY: y }) => {
    from = target === canvas && isPrimary && button === 0 ? { x, y, isTap: true } : null;
    if (from) canvas.setPointerCapture(pointerId);
  });
  canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
    if (!from || Math.hypot(x - from.x, y - from.y) < SWIPE * (from.isTap ? 1 : 2)) return;
    onMove(moveAlong(x - from.x, y - from.y));
    from = { x, y, isTap: false };
  });
  canvas.addEventListener("pointerup", () => {
    if (from?.isTap) onTap([from.x, from.y]);
    from = null;
  });
  canvas.addEventListener("pointercancel", () => (from = null));
}
