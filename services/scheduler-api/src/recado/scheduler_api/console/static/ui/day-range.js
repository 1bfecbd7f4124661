// A first and a last day. They are typed as text, for the reasons that time-input.js gives.

import { refusal } from "../core/api.js";
import { dayInFull, isDay } from "../core/days.js";
import { html } from "../core/preact.js";
import { exampleDay, readDay, writeDay } from "../core/typing.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { Calendar } from "./calendar.js";
import { Input } from "./fields.js";

/** The fields' texts. What an address holds in place of a day is shown as it is. */
export function writeRange({ from = "", to = "" }) {
  const write = (day) => (isDay(day) ? writeDay(day) : day);
  return { from: write(from), to: write(to) };
}

export function readRange(values) {
  const [from, to] = ["from", "to"].map((name) => readDay(values[name], name));
  if (from && to && from > to) throw refusal("beforeFirstDay", "to");
  return { from, to };
}

function dayIn(text) {
  try {
    return readDay(text);
  } catch {
    return null;
  }
}

export function DayInput(field) {
  const day = dayIn(field.value);
  const picked = ({ target }) => field.set(target.value && writeDay(target.value));
  const beside = html`<${Calendar} type="date" max="8999-12-31" value=${day} onInput=${picked} />`;
  return html`<${Input} placeholder=${exampleDay()} hint=${day && dayInFull(day)} beside=${beside} ...${field} />`;
}

/** While the tenant has no zone, the console shows times in the device's, but the API's days are UTC's. */
export const UtcHint = () => !useWorkspace().settings.timezone && html`<p class="hint">${t("usage.inUtc")}</p>`;
