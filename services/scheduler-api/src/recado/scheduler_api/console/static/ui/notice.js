import { explainError } from "../core/explain.js";
import { html } from "../core/preact.js";
import { Icon } from "./icon.js";

export function Notice({ tone = "warn", role, actions, children }) {
  return html`<div class="notice ${tone}" role=${role}><${Icon} name=${tone === "good" ? "check" : "alert"} /><p>${children}</p>${actions}</div>`;
}

export const Problem = ({ error, children }) => html`<${Notice} tone="bad" role="alert" actions=${children}>${explainError(error)}<//>`;
