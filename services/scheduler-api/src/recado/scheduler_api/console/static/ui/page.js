import { html, useEffect } from "../core/preact.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { Icon } from "./icon.js";

export function Page({ name, badge, actions, children }) {
  const { clock } = useWorkspace();
  const title = t(`page.${name}`);
  useEffect(() => void (document.title = `${title} · recado`), [title]);
  return html`
    <div class="page-head">
      <div>
        <div class="page-title"><h1>${title}</h1>${badge}</div>
        <p class="zone"><${Icon} name="globe" />${clock.note}</p>
      </div>
      ${actions && html`<div class="actions">${actions}</div>`}
    </div>
    ${children}`;
}

export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;
