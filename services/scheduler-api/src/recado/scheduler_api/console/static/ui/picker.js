import { html } from "../core/preact.js";
import { locale, t } from "../core/words.js";
import { Input, Select } from "./fields.js";

/**
 * Picks one of `ids`, or none. An id from a link is offered too, since it may be a removed account's.
 * Where the list is not whole, the id is typed instead.
 */
export function Picker({ ids, isWhole, nameOf = (id) => id, none, ...field }) {
  if (!isWhole) return html`<${Input} hint=${t("filter.typeId")} maxlength="255" ...${field} />`;
  const options = [...new Set([...ids, field.value])].filter(Boolean).map((id) => [id, nameOf(id)]);
  options.sort((one, other) => one[1].localeCompare(other[1], locale));
  return html`<${Select} options=${[["", none], ...options]} ...${field} />`;
}
