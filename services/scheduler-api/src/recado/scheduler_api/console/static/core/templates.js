// WhatsApp's templates. A form holds a choice, `{record, values}`: the template as the API lists it,
// and what was typed for each of its slots. So a draft can be sent again without the list.

import { get } from "./api.js";
import { useLive } from "./live.js";

export const hasTemplates = (account) => Boolean(account.abilities?.templates);

/** The templates of an `account_id` or a `ticket_id`. Without a `query` there are none. */
export const useTemplates = (query) => useLive(async () => (query ? (await get("/whatsapp/templates", query)).results : []), [query]);

export const nameOfTemplate = ({ name, language }) => `${name} (${language})`;

/** The values that a template needs. An `id` is also the end of the API's name for that field. */
export function slotsOf({ header, variables, buttons }) {
  return [
    header?.needs_value && { id: "header", part: "header", name: header.format },
    ...variables.map((name) => ({ id: `parameters.${name}`, part: "body", name })),
    ...buttons.map(({ needs_value: needsValue, text, type }, index) => needsValue && { id: `buttons.${index}`, part: "button", name: text, type }),
  ].filter(Boolean);
}

/** A quick reply may have a payload, which comes back when it is tapped. */
export function payloadSlotsOf({ buttons }) {
  return buttons.flatMap(({ text, type }, index) => (type === "quick_reply" ? [{ id: `buttons.${index}`, part: "payload", name: text }] : []));
}

/** A choice as the API takes it. */
export function templateOf(choice) {
  if (!choice) return undefined;
  const { record, values } = choice;
  const slots = slotsOf(record);
  const given = (part) => slots.filter((slot) => slot.part === part).map(({ id, name }) => [name, values[id]?.trim() ?? ""]);
  const inOrder = (part) => given(part).map(([, value]) => value);
  const isNumbered = record.variables.every((name) => /^\d+$/.test(name));
  const typed = (id) => values[id]?.trim() || null;
  const hasPayloads = payloadSlotsOf(record).some(({ id }) => typed(id));
  return {
    name: record.name,
    language: record.language,
    header: inOrder("header")[0],
    parameters: isNumbered ? inOrder("body") : Object.fromEntries(given("body")),
    buttons: hasPayloads ? record.buttons.map((_, index) => typed(`buttons.${index}`)) : inOrder("button"),
  };
}
