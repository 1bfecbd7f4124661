import { api, get, path } from "../../core/api.js";
import { aboutHolds, aboutScheduled, useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { filter, href, Link, pageNumber } from "../../core/router.js";
import { can } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { confirm, openDialog } from "../../ui/dialog.js";
import { Icon } from "../../ui/icon.js";
import { List, PAGE_SIZE, pageOf, Search, StatusTabs } from "../../ui/list.js";
import { MessageRow } from "../../ui/message-row.js";
import { Page } from "../../ui/page.js";
import { Empty } from "../../ui/states.js";
import { toast } from "../../ui/toasts.js";
import { EditDialog, ScheduleDialog } from "./forms.js";
import { PickTicketButton, TicketCard } from "./tickets.js";

const STATUSES = ["all", "pending", "sent", "failed", "cancelled"];

export function ScheduledPage({ query }) {
  const { enabled } = useWorkspace().settings.scheduledMessages;
  const { ticket } = query;
  const actions = enabled && can("MESSAGE_CREATE") && html`
    <${Button} look="primary" icon="plus" onClick=${() => openDialog(ScheduleDialog, { ticket })}>${t("scheduled.new")}<//>`;
  return html`
    <${Page} name="scheduled" actions=${actions}>
      ${!enabled && html`<div class="notice warn"><${Icon} name="alert" /><p>${t("error.featureDisabled")}</p></div>`}
      ${ticket && html`<${TicketCard} key=${ticket} id=${ticket} />`}
      ${can("MESSAGE_READ")
        ? html`<${Messages} query=${query} />`
        : html`<div class="card"><${Empty} icon="clock" title=${t("scheduled.writeOnly")} /></div>`}
    <//>`;
}

/** Pending messages come soonest first; the other views, latest first. */
async function loadMessages(ticket, status, page) {
  const only = { status: status === "all" ? null : status };
  if (ticket) {
    const { results } = await get(path`/scheduled-messages/by-ticket/${ticket}`, only);
    return pageOf(status === "pending" ? results : results.reverse(), page);
  }
  const mine = (page) => get("/scheduled-messages/mine", { ...only, page, limit: PAGE_SIZE });
  const first = await mine(status === "pending" ? page : 1);
  if (status === "pending") return first;

  // The API lists earliest first, so a page counted from the end spans up to two of its pages.
  const end = Math.max(0, first.meta.total - (page - 1) * PAGE_SIZE);
  const start = Math.max(0, end - PAGE_SIZE);
  const spanned = [...new Set([Math.floor(start / PAGE_SIZE) + 1, Math.max(1, Math.ceil(end / PAGE_SIZE))])];
  const parts = await Promise.all(spanned.map((number) => (number === 1 ? first : mine(number))));
  const results = parts.flatMap((part) => part.results).splice(start % PAGE_SIZE, end - start);
  return { results: results.reverse(), meta: { ...first.meta, page } };
}

function Messages({ query }) {
  const status = STATUSES.includes(query.status) ? query.status : "all";
  const asked = [query.ticket, status, pageNumber(query)];
  const messages = useLive(() => loadMessages(...asked), asked, (frame) => aboutScheduled(frame) || aboutHolds(frame));
  const empty = status === "all"
    ? html`<${Empty} icon="clock" title=${t("scheduled.empty.title")} text=${t("scheduled.empty.text")} />`
    : html`<${Empty} icon="search" title=${t("filter.empty")} />`;
  return html`
    <section class="card">
      <div class="toolbar">
        <${StatusTabs} statuses=${STATUSES} current=${status} />
        <div class="actions">
          <${Search} name="ticket" value=${query.ticket} label=${t("ticket.search")} />
          <${PickTicketButton} pick=${(ticket) => filter({ ticket })} />
        </div>
      </div>
      <${List} from=${messages} label=${t("page.scheduled")} empty=${empty} row=${(record) => html`<${Row} key=${record._id} record=${record} />`} />
    </section>`;
}

function Row({ record }) {
  const { _id: id, ticketId } = record;
  const message = {
    ...record,
    id,
    at: record.sentAt ?? record.scheduledAt,
    text: record.body,
    errorCode: record.errorCode,
    historyRoute: path`/scheduled-messages/history/${id}`,
    retryRoute: path`/scheduled-messages/retry/${id}`,
  };
  const cancel = () => confirm({
    title: t("cancel.title"),
    text: record.recurrence ? t("cancel.series") : t("cancel.text"),
    verb: t("cancel.verb"),
    action: () => api("PATCH", path`/scheduled-messages/cancel/${id}`).then(() => toast(t("cancel.done"))),
  });
  const to = html`<${Link} to=${href("/scheduled", { ticket: ticketId })}>${t("ticket.name", { id: ticketId })}<//>`;
  return html`
    <${MessageRow} message=${message} to=${to} tags=${[record.messageType === "note" && t("messageType.note")]}>
      ${can("MESSAGE_UPDATE") && html`
        <${Button} look="quiet" icon="edit" label=${t("scheduled.edit")} onClick=${() => openDialog(EditDialog, { record })} />`}
      ${can("MESSAGE_DELETE") && html`<${Button} look="quiet" icon="close" label=${t("cancel.verb")} onClick=${cancel} />`}
    <//>`;
}
