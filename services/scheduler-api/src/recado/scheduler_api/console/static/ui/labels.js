// A message's reference and metadata, which are for the host's systems and are never sent to the contact.

import { parseJson, refusal } from "../core/api.js";
import { html } from "../core/preact.js";
import { t } from "../core/words.js";
import { Input, TextArea } from "./fields.js";

export const NO_LABELS = { reference: "", metadata: "" };

function readObject(text, field) {
  let value;
  try {
    value = parseJson(text);
  } catch {
    throw refusal("notAnObject", field);
  }
  if (!text.trim().startsWith("{")) throw refusal("notAnObject", field);
  return value;
}

export function labelsOf({ reference, metadata }) {
  return { reference: reference.trim() || undefined, metadata: metadata.trim() ? readObject(metadata, "metadata") : undefined };
}

export function LabelFields({ bind, hasReference = true }) {
  return html`
    ${hasReference && html`<${Input} label=${t("message.reference")} hint=${t("form.reference.hint")} maxlength="255" ...${bind("reference")} />`}
    <${TextArea} label=${t("message.metadata")} hint=${t("form.metadata.hint")} rows="2" spellcheck=${false} ...${bind("metadata")} />`;
}
