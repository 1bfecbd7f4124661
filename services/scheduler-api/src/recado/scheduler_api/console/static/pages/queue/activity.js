// The chart of sends per hour.

import { get } from "../../core/api.js";
import { useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { number, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Loaded } from "../../ui/states.js";

const HOURS_PER_LABEL = 6;
const percent = (share) => `${100 * share}%`;

export function Activity() {
  const { account } = useWorkspace();
  const staleOn = ({ data }) => data.account_id === account.id && ["sent", "failed"].includes(data.status);
  const activity = useLive(() => get("/whatsapp/queue/activity", { account_id: account.id }), [account.id], staleOn);
  const total = activity.data?.results.reduce((sum, { sent }) => sum + sent, 0);
  return html`
    <section class="card activity">
      <div class="card-head">
        <h2>${t("chart.title")}</h2>
        ${activity.data && html`<p class="hint">${t("chart.total", { count: total })}</p>`}
      </div>
      <${Loaded} from=${activity}>${({ results }) => html`<${Bars} hours=${results} />`}<//>
    </section>`;
}

function Bars({ hours }) {
  const { clock } = useWorkspace();
  const peak = Math.max(...hours.map(({ sent }) => sent));
  const step = 1 / hours.length;
  const caption = ({ hour, sent }) => `${clock.moment(hour)}: ${number(sent)}`;
  return html`
    <div class="chart">
      <span aria-hidden="true">${peak > 0 && number(peak)}</span>
      <svg role="img" aria-label=${[t("chart.title"), ...hours.filter(({ sent }) => sent).map(caption)].join(". ")}>
        ${hours.map((entry, index) => {
          const column = { x: percent((index + 0.14) * step), width: percent(0.72 * step), rx: 2 };
          const share = entry.sent && Math.max(0.03, entry.sent / peak);
          return html`
            <g>
              <title>${caption(entry)}</title>
              <rect class="track" ...${column} height="100%" />
              <rect class="bar" ...${column} y=${percent(1 - share)} height=${percent(share)} />
              ${index % HOURS_PER_LABEL === 0 && html`<text x=${column.x} y="100%" dy="17">${clock.time(entry.hour)}</text>`}
            </g>`;
        })}
      </svg>
    </div>`;
}
