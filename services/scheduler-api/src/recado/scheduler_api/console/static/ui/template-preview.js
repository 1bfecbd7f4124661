// A template as its contact will see it.

import { html } from "../core/preact.js";
import { t } from "../core/words.js";
import { Icon } from "./icon.js";

const VARIABLE = /\{\{\s*([\p{L}\p{N}_]+)\s*\}\}/u;

/** `split` puts the variables' names at the odd places. One that has no value yet is marked. */
function filled(text, valueOf) {
  return text.split(VARIABLE).map((part, index) => (index % 2 ? valueOf(part)?.trim() || html`<mark>${`{{${part}}}`}</mark>` : part));
}

// A file is named and not shown, because the console loads nothing from other hosts.
function Header({ format, text, value }) {
  if (format === "text") return html`<p dir="auto"><strong>${filled(text ?? "", () => value)}</strong></p>`;
  return html`<p class="file"><${Icon} name="file" /><span>${value?.trim() || t(`content.${format}`)}</span></p>`;
}

export function TemplatePreview({ record: { header, body, footer, buttons }, values }) {
  return html`
    <div class="bubble template" role="group" aria-label=${t("template.preview")}>
      ${header && html`<${Header} ...${header} value=${values.header} />`}
      <p dir="auto">${filled(body, (name) => values[`parameters.${name}`])}</p>
      ${footer && html`<p class="hint" dir="auto">${footer}</p>`}
      ${buttons.length > 0 && html`<ul>${buttons.map(({ text }) => html`<li dir="auto">${text || t("template.copyCode")}</li>`)}</ul>`}
    </div>`;
}
