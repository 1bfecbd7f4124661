// What stands in for content: loading, failed and empty.

import { html } from "../core/preact.js";
import { t } from "../core/words.js";
import { Button } from "./button.js";
import { Guard } from "./guard.js";
import { Icon } from "./icon.js";
import { Problem } from "./notice.js";

export function Empty({ icon, title, text }) {
  return html`
    <div class="empty">
      <span class="emblem"><${Icon} name=${icon} /></span>
      <p class="title">${title}</p>
      ${text && html`<p>${text}</p>`}
    </div>`;
}

const Content = ({ render, data }) => render(data);

/** Shows a `useLive` result. Its child is a function of the data. */
export function Loaded({ from: { data, error, retry }, children }) {
  return html`
    ${error && html`<${Problem} error=${error}><${Button} onClick=${retry}>${t("action.tryAgain")}<//><//>`}
    ${data && html`<${Guard}><${Content} render=${children} data=${data} /><//>`}
    ${!data && !error && html`<div class="skeleton" role="status" aria-label=${t("loading")}><i /><i /><i /></div>`}`;
}
