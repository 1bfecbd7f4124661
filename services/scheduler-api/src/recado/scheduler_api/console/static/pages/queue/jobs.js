import { api, get, path } from "../../core/api.js";
import { aboutAccount, useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { filter, pageNumber } from "../../core/router.js";
import { can } from "../../core/session.js";
import { phone, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { confirm } from "../../ui/dialog.js";
import { List, PAGE_SIZE, Search, StatusTabs } from "../../ui/list.js";
import { MessageRow } from "../../ui/message-row.js";
import { Empty } from "../../ui/states.js";
import { toast } from "../../ui/toasts.js";

const STATUSES = ["waiting", "sent", "failed", "cancelled", "all"];

export function Jobs({ query, hold }) {
  const { account } = useWorkspace();
  const status = STATUSES.includes(query.status) ? query.status : "waiting";
  const asked = {
    account_id: account.id,
    status: status === "all" ? null : status,
    number: query.number,
    campaign_id: query.campaign,
    page: pageNumber(query),
    limit: PAGE_SIZE,
  };
  const jobs = useLive(() => get("/whatsapp/queue", asked), [asked], aboutAccount(account.id));
  const empty = status === "waiting" && !query.number && !query.campaign
    ? html`<${Empty} icon="check" title=${t("queue.empty.title")} text=${t("queue.empty.text")} />`
    : html`<${Empty} icon="search" title=${t("filter.empty")} />`;
  return html`
    <section class="card">
      <div class="toolbar">
        <${StatusTabs} statuses=${STATUSES} current=${status} />
        <div class="actions">
          ${query.campaign && html`<${Button} icon="close" onClick=${() => filter({ campaign: null })}>${t("queue.oneCampaign")}<//>`}
          <${Search} name="number" value=${query.number} label=${t("queue.search")} />
        </div>
      </div>
      ${status === "waiting" && jobs.data?.meta.total > 0 && html`<p class="caption">${hold ? t("queue.order.held") : t("queue.order")}</p>`}
      <${List} from=${jobs} label=${t("queue.jobs")} empty=${empty} row=${(job) => html`<${Row} key=${job.id} job=${job} hold=${hold} />`} />
    </section>`;
}

function Row({ job, hold }) {
  const message = {
    ...job,
    at: job.sent_at ?? job.scheduled_at,
    text: job.message,
    errorCode: job.error_code,
    cancelReason: job.cancel_reason,
    // The banner has already said it.
    blockedBy: job.blocked_by === hold ? null : job.blocked_by,
    deliveredAt: job.delivered_at,
    readAt: job.read_at,
    historyRoute: path`/whatsapp/queue/${job.id}/history`,
    retryRoute: path`/whatsapp/queue/${job.id}/retry`,
  };
  const tags = [
    job.kind !== "individual" && t(`kind.${job.kind}`),
    job.type !== "text" && t(`content.${job.media_type ?? job.type}`),
    job.file_name,
  ];
  const remove = () => confirm({
    title: t("queue.delete.title", { number: phone(job.number) }),
    text: job.recurrence ? t("cancel.series") : t("cancel.text"),
    verb: t("queue.delete"),
    action: () => api("DELETE", path`/whatsapp/queue/${job.id}`).then(() => toast(t("cancel.done"))),
  });
  return html`
    <${MessageRow} message=${message} to=${phone(job.number)} tags=${tags} seconds>
      ${can("MESSAGE_DELETE") && html`<${Button} look="quiet" icon="trash" label=${t("queue.delete")} onClick=${remove} />`}
    <//>`;
}
