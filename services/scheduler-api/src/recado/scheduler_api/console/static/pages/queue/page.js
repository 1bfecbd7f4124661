import { api } from "../../core/api.js";
import { readIf } from "../../core/changes.js";
import { html } from "../../core/preact.js";
import { can, mayControl } from "../../core/session.js";
import { number, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { ActionButton, Button } from "../../ui/button.js";
import { ConnectionBadge } from "../../ui/connection.js";
import { openDialog } from "../../ui/dialog.js";
import { Page } from "../../ui/page.js";
import { PauseUntilButton } from "../../ui/pause-until.js";
import { Loaded } from "../../ui/states.js";
import { PairButton } from "../accounts/pairing.js";
import { Activity } from "./activity.js";
import { ClearDialog } from "./clear.js";
import { HoldBanner } from "./hold-banner.js";
import { Jobs } from "./jobs.js";
import { SendDialog } from "./send.js";
import { readStats, useStats, waitingIn } from "./stats.js";

export function QueuePage({ query }) {
  const { account } = useWorkspace();
  const stats = useStats(account);
  const waiting = waitingIn(stats.data);
  const connection = stats.data?.connection ?? account.connection;
  const hold = stats.data ? stats.data.pause_reason : account.pauseReason;

  const showStats = (record) => stats.show(() => record);
  const until = stats.data?.paused_until;
  const pausing = {
    route: "/whatsapp/queue/pause",
    query: { account_id: account.id },
    until,
    read: () => readStats(account),
    isPaused: (now) => now.pause_reason === "manual",
    done: showStats,
  };
  const pause = { send: () => api("POST", pausing.route, { query: pausing.query }), findOut: readIf(pausing.read, pausing.isPaused), done: showStats };
  const clear = () => openDialog(ClearDialog, { stats: stats.data });
  // The disconnection's banner offers pairing, but another hold, or a queue that does not pause, has no such banner.
  const actions = html`
    ${connection === "closed" && hold !== "disconnected" && html`<${PairButton} account=${account} />`}
    ${mayControl(account) && hold !== "manual" && html`<${ActionButton} icon="pause" change=${pause}>${t("action.pause")}<//>`}
    ${mayControl(account) && html`<${PauseUntilButton} pause=${pausing} />`}
    ${can("MESSAGE_DELETE") && html`<${Button} icon="trash" disabled=${!waiting} onClick=${clear}>${t("queue.clear")}<//>`}
    ${can("MESSAGE_CREATE") && html`<${Button} look="primary" icon="send" onClick=${() => openDialog(SendDialog)}>${t("send.title")}<//>`}`;
  const badge = html`<${ConnectionBadge} state=${connection} />`;
  return html`
    <${Page} name="queue" badge=${badge} actions=${actions}>
      <${HoldBanner} hold=${hold} until=${until} onResumed=${showStats} />
      ${account.memberUserIds.length > 0 && html`<p class="hint">${t("queue.shared")}</p>`}
      <div class="overview">
        <section class="card" aria-label=${t("queue.totals")}>
          <${Loaded} from=${stats}>${({ processing, sent, failed, cancelled }) => html`
            <dl class="totals">
              ${Object.entries({ waiting: waiting + processing, sent, failed, cancelled }).map(([name, count]) => html`
                <div><dt>${t(`tab.${name}`)}</dt><dd>${number(count)}</dd></div>`)}
            </dl>`}
          <//>
        </section>
        <${Activity} />
      </div>
      <${Jobs} query=${query} hold=${hold} />
    <//>`;
}
