import { api, get, path } from "../core/api.js";
import { explainCause } from "../core/explain.js";
import { aboutNotifications, useLive } from "../core/live.js";
import { html } from "../core/preact.js";
import { pageNumber } from "../core/router.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { toneOfNotification } from "../ui/announcements.js";
import { ActionButton } from "../ui/button.js";
import { Icon } from "../ui/icon.js";
import { List, PAGE_SIZE } from "../ui/list.js";
import { Badge, Page } from "../ui/page.js";
import { Empty } from "../ui/states.js";

export function NotificationsPage({ query }) {
  const asked = { page: pageNumber(query), limit: PAGE_SIZE };
  const notifications = useLive(() => get("/notifications", asked), [asked], aboutNotifications);
  const actions = notifications.data?.meta.unread > 0 && html`
    <${ActionButton} icon="check" action=${() => api("POST", "/notifications/read-all")}>${t("notifications.readAll")}<//>`;
  const empty = html`<${Empty} icon="bell" title=${t("notifications.empty.title")} text=${t("notifications.empty.text")} />`;
  return html`
    <${Page} name="notifications" actions=${actions}>
      <section class="card">
        <${List} from=${notifications} label=${t("page.notifications")} empty=${empty} row=${(item) => html`<${Row} key=${item.id} item=${item} />`} />
      </section>
    <//>`;
}

function Row({ item: { id, type, cause, account_id: account, read_at: readAt, created_at: createdAt } }) {
  const { clock } = useWorkspace();
  const tone = toneOfNotification(type);
  const markRead = () => api("POST", path`/notifications/${id}/read`);
  return html`
    <li class="notification">
      <span class="emblem ${tone}"><${Icon} name=${tone === "good" ? "check" : "alert"} /></span>
      <div>
        <p class="to"><strong>${t(`notification.${type}.title`)}</strong>${!readAt && html`<${Badge} tone="info">${t("notifications.new")}<//>`}</p>
        <p>${explainCause(cause)}${t(`notification.${type}.text`)}</p>
        <p class="hint"><time datetime=${createdAt}>${clock.moment(createdAt)}</time> · ${t("notifications.account", { account })}</p>
      </div>
      ${!readAt && html`<${ActionButton} look="quiet" icon="check" label=${t("notifications.read")} action=${markRead} />`}
    </li>`;
}
