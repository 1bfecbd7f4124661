// A bar for each day, with the failed messages on top of the sent ones.

import { briefDay, dayInFull } from "../../core/days.js";
import { html } from "../../core/preact.js";
import { number, t } from "../../core/words.js";

// One message among thousands still shows.
const LEAST_SHARE = 0.015;
const percent = (share) => `${100 * share}%`;

/** A phone has room for three labels. Each is `[the day's index, where it stands, its anchor]`. */
function labelsOf(count) {
  const centred = (index) => [index, (index + 0.5) / count, "middle"];
  if (count <= 3) return Array.from({ length: count }, (_, index) => centred(index));
  return [[0, 0, "start"], centred(Math.floor(count / 2)), [count - 1, 1, "end"]];
}

export function Chart({ days }) {
  const peak = Math.max(...days.map(({ sent, failed }) => sent + failed));
  const shareOf = (count) => count && Math.max(LEAST_SHARE, count / peak);
  const step = 1 / days.length;
  const label = t("usage.chart.label", { from: dayInFull(days[0].key), to: dayInFull(days.at(-1).key), most: peak });
  return html`
    <div class="card-head">
      <h2>${t("usage.chart")}</h2>
      <p class="legend hint"><span class="sent">${t("tab.sent")}</span><span class="failed">${t("tab.failed")}</span></p>
    </div>
    <div class="chart daily">
      <span aria-hidden="true">${peak > 0 && html`<span>${number(peak)}</span>`}<span>0</span></span>
      <svg role="img" aria-label=${label}>
        ${days.map(({ key, sent, failed }, index) => {
          const column = { x: percent((index + 0.14) * step), width: percent(0.72 * step) };
          return html`
            <g>
              <title>${dayInFull(key)}. ${t("tab.sent")}: ${number(sent)}. ${t("tab.failed")}: ${number(failed)}.</title>
              <rect class="track" ...${column} height="100%" />
              <rect class="bar" ...${column} y=${percent(1 - shareOf(sent))} height=${percent(shareOf(sent))} />
              <rect class="failed" ...${column} y=${percent(1 - shareOf(sent) - shareOf(failed))} height=${percent(shareOf(failed))} />
            </g>`;
        })}
        ${labelsOf(days.length).map(([index, x, anchor]) => html`
          <text x=${percent(x)} y="100%" dy="17" text-anchor=${anchor}>${briefDay(days[index].key)}</text>`)}
      </svg>
    </div>`;
}
