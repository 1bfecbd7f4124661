import { api, get } from "../../core/api.js";
import { aboutAccount, useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { number, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { ActionButton, Button } from "../../ui/button.js";
import { confirm, openDialog } from "../../ui/dialog.js";
import { Badge, Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { toast } from "../../ui/toasts.js";
import { Activity } from "./activity.js";
import { HoldBanner } from "./hold-banner.js";
import { Jobs } from "./jobs.js";
import { SendDialog } from "./send.js";

const CONNECTION_TONES = { open: "good", closed: "bad", unreachable: "bad" };

export function QueuePage({ query }) {
  const { account } = useWorkspace();
  const ofAccount = { account_id: account.id };
  const stats = useLive(() => get("/whatsapp/queue/stats", ofAccount), [account.id], aboutAccount(account.id));
  const waiting = stats.data ? stats.data.pending + stats.data.paused : 0;
  const connection = stats.data?.connection ?? account.connection;
  const hold = stats.data ? stats.data.pause_reason : account.pauseReason;

  const pause = () => api("POST", "/whatsapp/queue/pause", { query: ofAccount });
  const clear = () => confirm({
    title: t("queue.clear.title"),
    text: t("queue.clear.text", { count: waiting }),
    verb: t("queue.clear.verb"),
    async action() {
      const { cleared } = await api("POST", "/whatsapp/queue/clear", { query: ofAccount });
      toast(t("queue.cleared", { count: cleared }));
    },
  });
  const actions = html`
    ${can("MESSAGE_UPDATE") && hold !== "manual" && html`<${ActionButton} icon="pause" action=${pause}>${t("action.pause")}<//>`}
    ${can("MESSAGE_DELETE") && html`<${Button} icon="trash" disabled=${!waiting} onClick=${clear}>${t("queue.clear")}<//>`}
    ${can("MESSAGE_CREATE") && html`<${Button} look="primary" icon="send" onClick=${() => openDialog(SendDialog)}>${t("send.title")}<//>`}`;
  const badge = html`<${Badge} tone=${CONNECTION_TONES[connection]}>${t(`connection.${connection}`)}<//>`;
  return html`
    <${Page} name="queue" badge=${badge} actions=${actions}>
      <${HoldBanner} hold=${hold} />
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
