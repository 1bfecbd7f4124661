import { newDraft } from "../core/drafts.js";
import { saveAs } from "../core/files.js";
import { html, useMemo } from "../core/preact.js";
import { useChange, useWork } from "./change.js";
import { Icon } from "./icon.js";
import { toastError } from "./toasts.js";

/** The second click of a double click may land on whatever the first one brought up. */
export const isRepeatClick = (event) => event.detail > 1;

/** With `label` and no children it shows only its icon. It can keep the focus while `disabled`. */
export function Button({ icon, label, look = "", busy = false, disabled = false, onClick, children, ...rest }) {
  return html`
    <button type="button" class="button ${look} ${children ? "" : "bare"} ${disabled ? "off" : ""}" aria-label=${label} title=${label}
      aria-disabled=${busy || disabled || undefined} onClick=${disabled ? undefined : onClick} ...${rest}>
      ${busy ? html`<span class="spinner" />` : icon && html`<${Icon} name=${icon} />`}${children}
    </button>`;
}

/** Makes a `change` without asking first, and shows a refusal as a toast. */
export function ActionButton({ change, ...rest }) {
  const { busy, submit } = useChange(useMemo(newDraft, []), () => change, toastError);
  return html`<${Button} busy=${busy} onClick=${(event) => isRepeatClick(event) || submit()} ...${rest} />`;
}

/** Saves what `read()` gives as the file `name`. */
export function DownloadButton({ read, name, ...rest }) {
  const [busy, run] = useWork(toastError);
  return html`<${Button} look="small" icon="download" busy=${busy} onClick=${() => run(async () => saveAs(await read(), name))} ...${rest} />`;
}
