import { api, get, path } from "../core/api.js";
import { readIf } from "../core/changes.js";
import { explainCause, explainFailure } from "../core/explain.js";
import { aboutNotifications, showRecord, useLive } from "../core/live.js";
import { html } from "../core/preact.js";
import { href, Link, pageNumber } from "../core/router.js";
import { isSupervisingAdmin } from "../core/session.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { titleOfNotification, toneOfNotification } from "../ui/announcements.js";
import { ActionButton } from "../ui/button.js";
import { Icon } from "../ui/icon.js";
import { List, PAGE_SIZE } from "../ui/list.js";
import { Badge, Page } from "../ui/page.js";
import { Empty } from "../ui/states.js";

export function NotificationsPage({ query }) {
  const asked = { page: pageNumber(query), limit: PAGE_SIZE };
  const read = () => get("/notifications", asked);
  const notifications = useLive(read, [asked], aboutNotifications);
  const readAll = { send: () => api("POST", "/notifications/read-all"), findOut: readIf(read, ({ meta }) => !meta.unread), done() {} };
  const actions = notifications.data?.meta.unread > 0 && html`
    <${ActionButton} icon="check" change=${readAll}>${t("notifications.readAll")}<//>`;
  const empty = html`<${Empty} icon="bell" title=${t("notifications.empty.title")} text=${t("notifications.empty.text")} />`;
  return html`
    <${Page} name="notifications" actions=${actions}>
      <section class="card">
        <${List} from=${notifications} label=${t("page.notifications")} empty=${empty}
          row=${(item) => html`<${Row} key=${item.id} item=${item} readPage=${read} />`} />
      </section>
    <//>`;
}

/** The page that shows what a notification is about, if the user has one. */
function placeOf({ type, message_id: id, campaign_id: campaign, ticket_id: ticket }) {
  if (type === "message_cancelled") return href("/messages", { id });
  if (type === "campaign_cancelled" || type === "campaign_paused") return href("/messages", { campaign });
  if (type === "webhook_endpoint_off") return isSupervisingAdmin && "/webhooks";
  return ticket && href("/scheduled", { ticket });
}

function Row({ item, readPage }) {
  const { id, type, cause, error_code: errorCode, cancelled_by: user, account_id: account, read_at: readAt, created_at: createdAt } = item;
  const { clock } = useWorkspace();
  const tone = toneOfNotification(type);
  const markRead = {
    send: () => api("POST", path`/notifications/${id}/read`),
    findOut: async () => (await readPage()).results.find((other) => other.id === id && other.read_at),
    done: showRecord,
  };
  const place = placeOf(item);
  const title = place ? html`<${Link} to=${place}>${titleOfNotification(item)}<//>` : titleOfNotification(item);
  return html`
    <li class="notification">
      <span class="emblem ${tone}"><${Icon} name=${tone === "good" ? "check" : "alert"} /></span>
      <div>
        <p class="to"><strong>${title}</strong>${!readAt && html`<${Badge} tone="info">${t("notifications.new")}<//>`}</p>
        <p>${errorCode ? `${explainFailure(errorCode)} ` : explainCause(cause)}${t(`notification.${type}.text`, { user })}</p>
        <p class="hint"><time datetime=${createdAt}>${clock.moment(createdAt)}</time>${account && ` · ${t("account.named", { account })}`}</p>
      </div>
      ${!readAt && html`<${ActionButton} look="quiet" icon="check" label=${t("notifications.read")} change=${markRead} />`}
    </li>`;
}
