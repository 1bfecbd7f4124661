// Fields that several forms share.

import { UNIT_SECONDS } from "../core/delays.js";
import { html } from "../core/preact.js";
import { readNumber } from "../core/typing.js";
import { countryName, locale, t, weekdayName, WEEKDAYS } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { NumberInput, optionsOf, Pair, Select, Shortcuts, Switch, Ticks } from "./fields.js";
import { TimeInput } from "./time-input.js";

const MINUTE_MS = 60_000;

export const NO_REPEATS = {
  "recurrence.every": "never",
  "recurrence.interval": "",
  "recurrence.weekdays": [],
  "recurrence.count": "",
  "recurrence.until": "",
};

export function recurrenceOf(values, clock) {
  const { "recurrence.every": every, "recurrence.weekdays": weekdays } = values;
  if (every === "never") return null;
  const read = (reader, name) => reader(values[`recurrence.${name}`], `recurrence.${name}`) ?? undefined;
  return {
    every,
    interval: read(readNumber, "interval"),
    weekdays: every === "week" && weekdays.length ? WEEKDAYS.filter((day) => weekdays.includes(day)) : undefined,
    count: read(readNumber, "count"),
    until: read(clock.read, "until"),
  };
}

export function RepeatFields({ bind }) {
  const every = bind("recurrence.every");
  const repeats = every.value !== "never";
  return html`
    <${Pair}>
      <${Select} label=${t("form.repeat")} options=${optionsOf("every", ["never", "day", "week", "month", "year"])} ...${every} />
      ${repeats && html`
        <${NumberInput} label=${t(`form.interval.${every.value}`)} placeholder="1" ...${bind("recurrence.interval")} />
        <${NumberInput} label=${t("form.count")} hint=${t("form.count.hint")} ...${bind("recurrence.count")} />
        <${TimeInput} label=${t("form.until")} ...${bind("recurrence.until")} />`}
    <//>
    ${every.value === "week" && html`
      <${Ticks} label=${t("form.weekdays")} options=${WEEKDAYS.map((day) => [day, weekdayName(day)])} ...${bind("recurrence.weekdays")} />`}`;
}

/** The form's field `name` is for `readDelay`. */
export function DelayFields({ bind, name, ...amount }) {
  return html`
    <${Pair}>
      <${NumberInput} inputmode="decimal" ...${amount} ...${bind(name)} />
      <${Select} label=${t("form.unit")} options=${optionsOf("unit", Object.keys(UNIT_SECONDS))} ...${bind(`${name}.unit`)} />
    <//>`;
}

export function WhenField(field) {
  const { clock } = useWorkspace();
  const shortcuts = [
    [t("scheduled.inAnHour"), () => clock.write((Math.floor(Date.now() / MINUTE_MS) + 60) * MINUTE_MS)],
    [t("scheduled.tomorrow"), () => clock.writeDayAhead(1, 9)],
    [t("scheduled.inAWeek"), () => clock.writeDayAhead(7, 9)],
  ];
  return html`<div><${TimeInput} label=${t("scheduled.when")} ...${field} /><${Shortcuts} options=${shortcuts} set=${field.set} /></div>`;
}

export const ExpiryField = (field) => html`<${TimeInput} label=${t("form.expires")} hint=${t("form.expires.hint")} ...${field} />`;
export const SendAtField = (field) => html`<${TimeInput} label=${t("form.sendAt")} hint=${t("form.sendAt.hint")} ...${field} />`;
export const ReplySwitch = (field) => html`<${Switch} label=${t("form.cancelOnReply")} ...${field} />`;

export function KindField(field) {
  const kinds = optionsOf("kind", ["urgent", "individual", "due_notice", "marketing", "remarketing"]);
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
