// The tenant's closed dates, which are typed as a list in the user's order of day and month.

import { dayInFull } from "../../core/days.js";
import { html } from "../../core/preact.js";
import { exampleDay, readDay, writeDay } from "../../core/typing.js";
import { listOf, t } from "../../core/words.js";
import { TextArea } from "../../ui/fields.js";

export const writeDays = (days) => days.map(writeDay).join(", ");

/** In order and without repeats, as the API stores them. */
export const readDays = (text) => [...new Set(text.split(/[,;\s]+/).filter(Boolean).map((day) => readDay(day, "closedDates")))].sort();

function understood(text) {
  try {
    return text.trim() && t("time.readAs", { time: listOf(readDays(text).map(dayInFull)) });
  } catch {
    return "";
  }
}

export function ClosedDatesField(field) {
  const hint = `${t("rules.closedDates.hint")} ${understood(field.value)}`;
  return html`<${TextArea} label=${t("rules.closedDates")} hint=${hint} placeholder=${exampleDay()} rows="2" ...${field} />`;
}
