// What stands in for content: loading, failed and empty.

import { explainError } from "../core/explain.js";
import { html } from "../core/preact.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { Button } from "./button.js";
import { Icon } from "./icon.js";

export function Problem({ error, children }) {
  const { text, detail } = explainError(error, useWorkspace().settings?.scheduledMessages);
  return html`
    <div class="notice bad" role="alert">
      <${Icon} name="alert" />
      <div><p>${text}</p>${detail && html`<p class="detail" lang="en">${detail}</p>`}</div>
      ${children}
    </div>`;
}

export function Empty({ icon, title, text }) {
  return html`
    <div class="empty">
      <span class="emblem"><${Icon} name=${icon} /></span>
      <p class="title">${title}</p>
      ${text && html`<p>${text}</p>`}
    </div>`;
}

/** Shows a `useLive` result. Its child is a function of the data. */
export function Loaded({ from: { data, error, retry }, children }) {
  return html`
    ${error && html`<${Problem} error=${error}><${Button} onClick=${retry}>${t("action.tryAgain")}<//><//>`}
    ${data && children(data)}
    ${!data && !error && html`<div class="skeleton" role="status" aria-label=${t("loading")}><i /><i /><i /></div>`}`;
}
