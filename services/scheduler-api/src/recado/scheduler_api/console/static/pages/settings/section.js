import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Guard } from "../../ui/guard.js";

export function Section({ name, values, children }) {
  return html`
    <section class="settings" aria-labelledby="settings-${name}">
      <div><h2 id="settings-${name}">${t(`settings.${name}`)}</h2><p class="hint">${t(`settings.${name}.text`, values)}</p></div>
      <div class="card"><${Guard}>${children}<//></div>
    </section>`;
}
