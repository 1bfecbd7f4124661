// Chooses a template and fills it in. core/templates.js says what the form then holds.

import { html } from "../core/preact.js";
import { nameOfTemplate, payloadSlotsOf, slotsOf, useTemplates } from "../core/templates.js";
import { hasWords, t } from "../core/words.js";
import { Input, More, Select } from "./fields.js";
import { isAbout } from "./form.js";
import { Notice } from "./notice.js";
import { Loaded } from "./states.js";
import { TemplatePreview } from "./template-preview.js";

const VALUE_CHARACTERS = 2048;

function optionOf(record) {
  const name = nameOfTemplate(record);
  const status = `templateStatus.${record.status}`;
  if (record.status !== "APPROVED") return [name, `${name}: ${hasWords(status) ? t(status) : t("templateStatus.other")}`, true];
  return record.header?.format === "location" ? [name, `${name}: ${t("template.location")}`, true] : [name, name];
}

function labelOf({ part, name, type }) {
  if (part === "header") return name === "text" ? t("template.slot.header") : t("template.slot.file", { type: t(`content.${name}`) });
  if (part === "body") return t("template.slot.body", { variable: `{{${name}}}` });
  if (part === "payload") return t("template.slot.payload", { name });
  return type === "url" ? t("template.slot.link", { name }) : t("template.slot.code");
}

/** `templates` is a `useTemplates`, and `name` the form's field. Without `none`, one must be chosen. */
function Picker({ form, name, templates, none, ...select }) {
  const { value: choice, set, fault } = form.bind(name);
  const slots = choice ? slotsOf(choice.record) : [];
  const payloads = choice ? payloadSlotsOf(choice.record) : [];
  const slotAtFault = [...slots, ...payloads].find(({ id }) => isAbout(form.error, `${name}.${id}`));
  const chosenName = choice ? nameOfTemplate(choice.record) : "";
  const listed = templates.data ?? [];
  // A draft's template stays in view while the list loads, or after it has left the list.
  const records = choice && !listed.some((record) => nameOfTemplate(record) === chosenName) ? [choice.record, ...listed] : listed;

  function choose(picked) {
    const record = records.find((other) => nameOfTemplate(other) === picked);
    // A translation takes the same values, but another template's would be in the wrong places.
    set(record ? { record, values: record.name === choice?.record.name ? choice.values : {} } : null);
  }
  const input = (slot) => html`
    <${Input} key=${slot.id} name="${name}.${slot.id}" label=${labelOf(slot)} required=${slot.part !== "payload"} maxlength=${VALUE_CHARACTERS}
      value=${choice.values[slot.id] ?? ""} fault=${slot === slotAtFault && fault}
      set=${(text) => set({ ...choice, values: { ...choice.values, [slot.id]: text } })} />`;
  return html`
    <${Select} name=${name} required=${!none} options=${[["", none ?? t("template.choose")], ...records.map(optionOf)]}
      value=${chosenName} set=${choose} fault=${!slotAtFault && fault} ...${select} />
    <${Loaded} from=${templates}>${(all) => all.length === 0 && html`<${Notice} tone="info">${t("template.empty")}<//>`}<//>
    ${slots.map(input)}
    ${payloads.length > 0 && html`<${More} label=${t("template.payloads")}>${payloads.map(input)}<//>`}
    ${choice && html`<${TemplatePreview} ...${choice} />`}`;
}

/** The form's field `template`, which is one of the account's. */
export function TemplatePicker({ form, account, hint }) {
  const templates = useTemplates({ account_id: account.id });
  return html`<${Picker} form=${form} name="template" templates=${templates} label=${t("form.template")} hint=${hint} />`;
}

/** Shows nothing where `query` has no templates, unless one is already chosen and would be sent. */
export function FallbackPicker({ form, name, query }) {
  const templates = useTemplates(query);
  const { data, error } = templates;
  // The ticket's own field says so if there is no such ticket.
  const mayHaveSome = data ? data.length > 0 : error && ![400, 403, 404].includes(error.status);
  if (!mayHaveSome && !form.values[name]) return null;
  return html`
    <${More} label=${t("template.fallback.when")} open=${form.values[name] !== undefined || undefined}>
      <${Picker} form=${form} name=${name} templates=${templates} label=${t("template.fallback")} hint=${t("template.fallback.hint")}
        none=${t("template.fallback.none")} />
    <//>`;
}
