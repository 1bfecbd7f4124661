import { get } from "../../core/api.js";
import { aboutAccount, useLive } from "../../core/live.js";
import { ofJob } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { filter, pageNumber } from "../../core/router.js";
import { can } from "../../core/session.js";
import { contactOf, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { openDialog } from "../../ui/dialog.js";
import { FollowUpButton } from "../../ui/follow-up.js";
import { List, PAGE_SIZE, Search, StatusTabs } from "../../ui/list.js";
import { CancelButton, MessageRow } from "../../ui/message-row.js";
import { Empty } from "../../ui/states.js";
import { EditJobDialog } from "./edit.js";
import { SendDialog } from "./send.js";

// The job that is being sent counts as waiting, as it does in the totals.
const FILTERS = { waiting: "open", sent: "sent", failed: "failed", cancelled: "cancelled", all: null };
const STATUSES = Object.keys(FILTERS);

export function Jobs({ query, hold }) {
  const { account } = useWorkspace();
  const status = STATUSES.includes(query.status) ? query.status : "waiting";
  const asked = {
    account_id: account.id,
    status: FILTERS[status],
    search: query.number,
    campaign_id: query.campaign,
    page: pageNumber(query),
    limit: PAGE_SIZE,
  };
  const jobs = useLive(() => get("/whatsapp/queue", asked), [asked], aboutAccount(account.id));
  const empty = status === "waiting" && !query.number && !query.campaign
    ? html`<${Empty} icon="check" title=${t("queue.empty.title")} text=${can("MESSAGE_CREATE") && t("queue.empty.text")} />`
    : html`<${Empty} icon="search" title=${t("filter.empty")} />`;
  return html`
    <section class="card">
      <div class="toolbar">
        <${StatusTabs} statuses=${STATUSES} current=${status} />
        <div class="actions">
          ${query.campaign && html`<${Button} icon="close" onClick=${() => filter({ campaign: null })}>${t("queue.oneCampaign")}<//>`}
          <${Search} value=${query.number} set=${(number) => filter({ number })} label=${t("queue.search")} />
        </div>
      </div>
      ${status === "waiting" && jobs.data?.meta.total > 0 && html`<p class="caption">${hold ? t("queue.order.held") : t("queue.order")}</p>`}
      <${List} from=${jobs} label=${t("queue.jobs")} empty=${empty} row=${(job) => html`<${Row} key=${job.id} job=${job} hold=${hold} />`} />
    </section>`;
}

function Row({ job, hold }) {
  // The banner has already named the hold.
  const message = { ...ofJob(job), blockedBy: job.blocked_by === hold ? null : job.blocked_by };
  const { file } = message;
  const tags = [job.kind !== "individual" && t(`kind.${job.kind}`), file && t(`content.${file.type}`)];
  const followUp = html`<${FollowUpButton} message=${message} view=${SendDialog} props=${{ number: contactOf(job) }} />`;
  return html`
    <${MessageRow} message=${message} to=${contactOf(job)} tags=${tags} first=${followUp} seconds>
      ${can("MESSAGE_UPDATE") && html`<${Button} look="quiet" icon="edit" label=${t("queue.edit")} onClick=${() => openDialog(EditJobDialog, { job })} />`}
      <${CancelButton} message=${message} icon="trash" label=${t("queue.delete")} title=${t("queue.delete.title", { number: contactOf(job) })} />
    <//>`;
}
