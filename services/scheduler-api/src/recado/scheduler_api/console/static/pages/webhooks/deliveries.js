// An endpoint's latest attempts.

import { get } from "../../core/api.js";
import { useLive, usePolling } from "../../core/live.js";
import { html, useState } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Dialog } from "../../ui/dialog.js";
import { Rows, StatusTabs } from "../../ui/list.js";
import { Badge } from "../../ui/page.js";
import { Empty } from "../../ui/states.js";
import { routeOf } from "./endpoints.js";

const READ_AGAIN_MS = 1000;
const SUCCEEDED = { all: null, succeeded: true, failed: false };

/** `sample` is the test that was just asked for. It has no `id` if the answer was lost. */
export function DeliveriesDialog({ endpoint, sample }) {
  const [outcome, setOutcome] = useState("all");
  const deliveries = useLive(() => get(`${routeOf(endpoint)}/deliveries`, { succeeded: SUCCEEDED[outcome] }), [outcome]);
  usePolling(deliveries, READ_AGAIN_MS);
  const empty = html`<${Empty} icon="send" title=${outcome === "all" ? t("deliveries.empty") : t("deliveries.noMatch")} />`;
  const row = (delivery) => html`
    <${Delivery} key="${delivery.event_id} ${delivery.time}" delivery=${delivery} isSample=${delivery.event_id === sample?.id} />`;
  return html`
    <${Dialog} title=${t("deliveries.title")} size="wide">
      <div class="toolbar"><${StatusTabs} statuses=${Object.keys(SUCCEEDED)} group="deliveries" current=${outcome} set=${setOutcome} /></div>
      <div class="scroll" tabindex="0" role="group" aria-label=${t("deliveries.title")}>
        <p class="caption"><code>${endpoint.url}</code></p>
        ${sample && html`<p class="caption">${sample.id ? t("deliveries.sample") : t("deliveries.sample.unknown")}</p>`}
        <${Rows} from=${deliveries} label=${t("deliveries.title")} empty=${empty} row=${row} />
      </div>
    <//>`;
}

function Delivery({ delivery, isSample }) {
  const { clock } = useWorkspace();
  const { event_id: id, event_type: type, attempt, time, succeeded, status, error, duration_ms: ms, next_attempt_at: next } = delivery;
  const moment = (at) => clock.moment(at, { seconds: true });
  return html`
    <li class="delivery">
      <p class="to">
        <strong>${type}</strong>
        ${isSample && html`<span class="tag">${t("deliveries.yours")}</span>`}
        <${Badge} tone=${succeeded ? "good" : "bad"}>${status ? `HTTP ${status}` : t("deliveries.noAnswer")}<//>
      </p>
      ${!succeeded && html`
        <p class="why bad">
          ${error && html`<span lang="en">${error} </span>`}${next ? t("history.next", { time: moment(next) }) : t("deliveries.noNextTry")}
        </p>`}
      <p class="hint"><time datetime=${time}>${moment(time)}</time> · ${t("deliveries.attempt", { attempt, ms })} · ${id}</p>
    </li>`;
}
