import { explainError } from "../core/explain.js";
import { html, useLayoutEffect, useRef } from "../core/preact.js";
import { store } from "../core/store.js";
import { Icon } from "./icon.js";

const MOST_SHOWN = 3;
const SHOWN_MS = { good: 5000, warn: 12_000, bad: 12_000 };

const toasts = store([]);

export function toast(text, tone = "good") {
  const entry = { text, tone };
  toasts.set([...toasts.get().filter((other) => other.text !== text), entry].slice(-MOST_SHOWN));
  setTimeout(() => toasts.get().includes(entry) && toasts.set(toasts.get().filter((other) => other !== entry)), SHOWN_MS[tone]);
}

export const toastError = (error) => toast(explainError(error), "bad");

export function Toasts() {
  const shown = toasts.use();
  const node = useRef();
  // Only what enters the top layer after a dialog is drawn over that dialog.
  useLayoutEffect(() => {
    if (document.querySelector("dialog[open]")) node.current.togglePopover(false);
    node.current.togglePopover(true);
  }, [shown]);
  return html`
    <div class="toasts" ref=${node} popover="manual" role="status" aria-atomic="false">
      ${shown.map(({ text, tone }) => html`
        <p key=${text} class="toast ${tone}"><${Icon} name=${tone === "good" ? "check" : "alert"} />${text}</p>`)}
    </div>`;
}
