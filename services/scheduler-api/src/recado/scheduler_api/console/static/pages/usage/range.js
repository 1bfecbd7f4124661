// The days and the account that usage is shown for.

import { refusal } from "../../core/api.js";
import { addDays, countDays, dayAt, firstOfMonth, isDay } from "../../core/days.js";
import { useAllAccounts } from "../../core/directory.js";
import { html, useLayoutEffect } from "../../core/preact.js";
import { filter } from "../../core/router.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { DayInput, readRange, UtcHint, writeRange } from "../../ui/day-range.js";
import { Shortcuts } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { Picker } from "../../ui/picker.js";

const USUAL_DAYS = 30;
// Each day is a bar and a row.
const MOST_DAYS = 366;

const daysUpTo = (to, count) => ({ from: addDays(to, 1 - count), to });
const monthUpTo = (to) => ({ from: firstOfMonth(to), to });

export function useToday() {
  const { clock, settings } = useWorkspace();
  return dayAt(settings.timezone ? clock.wallOf(Date.now()) : Date.now());
}

/** An address may ask for anything. The form shows the range that comes of it. */
export function rangeIn(query, today) {
  const to = isDay(query.to) ? query.to : today;
  if (!isDay(query.from) || query.from > to) return daysUpTo(to, USUAL_DAYS);
  return daysUpTo(to, Math.min(countDays(query.from, to), MOST_DAYS));
}

/** `used` are the accounts in the figures, which may since have been removed. */
export function RangeForm({ range, account = "", used }) {
  const today = useToday();
  const accounts = useAllAccounts();
  const shown = { ...writeRange(range), account };
  const form = useForm(shown);
  const { values, bind } = form;
  // After Back or a link, the form must say what the figures are for.
  useLayoutEffect(form.undo, [JSON.stringify(shown)]);

  function show({ from, to }) {
    if (countDays(from, to) > MOST_DAYS) throw refusal("tooManyDays", "to", { most: MOST_DAYS });
    filter({ from, to, account: values.account.trim() });
    form.undo();
  }
  const shortcuts = [
    [t("usage.lastDays", { count: 7 }), () => daysUpTo(today, 7)],
    [t("usage.lastDays", { count: USUAL_DAYS }), () => daysUpTo(today, USUAL_DAYS)],
    [t("usage.thisMonth"), () => monthUpTo(today)],
    [t("usage.lastMonth"), () => monthUpTo(addDays(firstOfMonth(today), -1))],
  ];
  const ids = [...accounts.all.map(({ id }) => id), ...used];
  return html`
    <${Form} form=${form} verb=${t("usage.show")} instead=${() => show(readRange(values))} beside=${html`<${Shortcuts} options=${shortcuts} set=${show} />`}>
      <div class="row">
        <${DayInput} label=${t("usage.from")} required ...${bind("from")} />
        <${DayInput} label=${t("usage.to")} required ...${bind("to")} />
        <${Picker} label=${t("filter.account")} none=${t("filter.allAccounts")} ids=${ids} isWhole=${accounts.isWhole} ...${bind("account")} />
      </div>
      <${UtcHint} />
    <//>`;
}
