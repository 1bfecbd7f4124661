import { get } from "../../core/api.js";
import { dayInFull, eachDay, tinyDay } from "../../core/days.js";
import { useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { number, t } from "../../core/words.js";
import { Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Chart } from "./chart.js";
import { COUNTS, sumOf, sumsBy } from "./figures.js";
import { RangeForm, rangeIn, useToday } from "./range.js";

export function UsagePage({ query }) {
  const range = rangeIn(query, useToday());
  const asked = { ...range, account_id: query.account };
  const usage = useLive(() => get("/usage", asked), [asked]);
  const accounts = [...new Set(usage.data?.results.map((row) => row.account_id))].sort();
  return html`
    <${Page} name="usage">
      <section class="card filters"><${RangeForm} range=${range} account=${query.account} used=${accounts} /></section>
      <section class="card usage">
        <${Loaded} from=${usage}>${({ results }) => html`<${Figures} rows=${results} range=${range} accounts=${accounts} />`}<//>
      </section>
    <//>`;
}

function Figures({ rows, range, accounts }) {
  const days = sumsBy("day", eachDay(range.from, range.to), rows);
  const totals = sumOf(rows);
  const dayOf = (day) => html`<time datetime=${day}><span class="wide">${dayInFull(day)}</span><span class="narrow">${tinyDay(day)}</span></time>`;
  return html`
    <dl class="totals">${COUNTS.map((name) => html`<div><dt>${t(`tab.${name}`)}</dt><dd>${number(totals[name])}</dd></div>`)}</dl>
    <p class="caption">${t("usage.counting")}</p>
    <${Chart} days=${days} />
    ${accounts.length > 1 && html`<${Table} title=${t("usage.byAccount")} heading=${t("filter.account")} sums=${sumsBy("account_id", accounts, rows)} />`}
    <${Table} title=${t("usage.byDay")} heading=${t("usage.day")} sums=${days.toReversed()} nameOf=${dayOf} />`;
}

function Table({ title, heading, sums, nameOf = (key) => key }) {
  return html`
    <div class="figures" tabindex="0" role="group" aria-label=${title}>
      <table>
        <caption>${title}</caption>
        <thead><tr><th scope="col">${heading}</th>${COUNTS.map((name) => html`<th scope="col">${t(`tab.${name}`)}</th>`)}</tr></thead>
        <tbody>
          ${sums.map((sum) => html`
            <tr key=${sum.key}>
              <th scope="row">${nameOf(sum.key)}</th>
              ${COUNTS.map((name) => html`<td class=${sum[name] ? "" : "none"}>${number(sum[name])}</td>`)}
            </tr>`)}
        </tbody>
      </table>
    </div>`;
}
