import { newKey } from "../core/api.js";
import { explainError } from "../core/explain.js";
import { refreshAll } from "../core/live.js";
import { html, useRef, useState } from "../core/preact.js";
import { useWorkspace } from "../core/workspace.js";
import { Icon } from "./icon.js";
import { toast } from "./toasts.js";

/** The second click of a double click may land on whatever the first one brought up. */
export const isRepeatClick = (event) => event.detail > 1;

/** With `label` and no children it shows only its icon. */
export function Button({ icon, label, look = "", busy = false, children, ...rest }) {
  return html`
    <button type="button" class="button ${look} ${children ? "" : "bare"}" aria-label=${label} title=${label}
      aria-disabled=${busy || undefined} ...${rest}>
      ${busy ? html`<span class="spinner" />` : icon && html`<${Icon} name=${icon} />`}${children}
    </button>`;
}

/**
 * Runs one change at a time, and gives it an Idempotency-Key. The key is kept while the outcome is
 * unknown, so pressing again after a lost answer cannot create a second message.
 */
export function useAction(onError) {
  const [busy, setBusy] = useState(false);
  const attempt = useRef({ key: newKey(), running: false }).current;
  async function run(change) {
    if (attempt.running) return;
    attempt.running = true;
    setBusy(true);
    try {
      await change(attempt.key);
      attempt.key = newKey();
    } catch (error) {
      if (error.refused) attempt.key = newKey();
      onError(error);
    }
    attempt.running = false;
    setBusy(false);
    refreshAll();
  }
  return [busy, run];
}

/** A button that changes something through `action(key)`, and shows a refusal as a toast. */
export function ActionButton({ action, ...rest }) {
  const { settings } = useWorkspace();
  const [busy, run] = useAction((error) => toast(explainError(error, settings.scheduledMessages).text, "bad"));
  return html`<${Button} busy=${busy} onClick=${(event) => isRepeatClick(event) || run(action)} ...${rest} />`;
}
