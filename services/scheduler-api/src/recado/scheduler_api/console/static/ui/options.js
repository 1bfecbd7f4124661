// Fields that several forms share.

import { html } from "../core/preact.js";
import { readNumber } from "../core/typing.js";
import { countryName, locale, t } from "../core/words.js";
import { NumberInput, optionsOf, Pair, Select, Switch } from "./fields.js";
import { TimeInput } from "./time-input.js";

export const NO_REPEATS = { "recurrence.every": "never", "recurrence.count": "" };

export function recurrenceOf({ "recurrence.every": every, "recurrence.count": count }) {
  return every === "never" ? null : { every, count: readNumber(count, "recurrence.count") };
}

export function RepeatFields({ bind }) {
  const every = bind("recurrence.every");
  return html`
    <${Pair}>
      <${Select} label=${t("form.repeat")} options=${optionsOf("every", ["never", "day", "week", "month", "year"])} ...${every} />
      ${every.value !== "never" && html`<${NumberInput} label=${t("form.count")} hint=${t("form.count.hint")} ...${bind("recurrence.count")} />`}
    <//>`;
}

export const ExpiryField = (field) => html`<${TimeInput} label=${t("form.expires")} hint=${t("form.expires.hint")} ...${field} />`;
export const SendAtField = (field) => html`<${TimeInput} label=${t("form.sendAt")} hint=${t("form.sendAt.hint")} ...${field} />`;
export const ReplySwitch = (field) => html`<${Switch} label=${t("form.cancelOnReply")} ...${field} />`;

export function KindField(field) {
  const kinds = optionsOf("kind", ["individual", "due_notice", "marketing", "remarketing"]);
  return html`<${Select} label=${t("form.kind")} hint=${t(`kind.${field.value}.hint`)} options=${kinds} ...${field} />`;
}

// Codes that the browser can name but that are no country with a dialling plan.
const NOT_DIALLED = new Set("AQ BV CP CQ DG EA EU EZ GS HM IC PN QO TF UM UN XA XB ZZ".split(" "));
let countries;

function listCountries() {
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  return letters
    .flatMap((first) => letters.map((second) => first + second))
    .filter((code) => countryName(code) && !NOT_DIALLED.has(code) && new Intl.Locale(`und-${code}`).region === code)
    .map((code) => [code, countryName(code)])
    .sort((one, other) => one[1].localeCompare(other[1], locale));
}

export function CountryField({ none = t("form.notSet"), ...field }) {
  countries ??= listCountries();
  return html`<${Select} label=${t("form.country")} hint=${t("form.country.hint")} options=${[["", none], ...countries]} ...${field} />`;
}
