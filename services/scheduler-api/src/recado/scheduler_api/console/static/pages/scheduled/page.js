import { get, path } from "../../core/api.js";
import { aboutHolds, aboutScheduled, useLive } from "../../core/live.js";
import { ofScheduled } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { filter, href, Link, pageNumber } from "../../core/router.js";
import { can } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { openDialog } from "../../ui/dialog.js";
import { FollowUpButton } from "../../ui/follow-up.js";
import { List, PAGE_SIZE, pageOf, Search, StatusTabs } from "../../ui/list.js";
import { CancelButton, MessageRow } from "../../ui/message-row.js";
import { Notice } from "../../ui/notice.js";
import { Page } from "../../ui/page.js";
import { Empty } from "../../ui/states.js";
import { EditDialog } from "./edit.js";
import { ScheduleDialog } from "./new.js";
import { PostedButton } from "./posted.js";
import { PickTicketButton, TicketCard } from "./tickets.js";

const STATUSES = ["all", "pending", "sent", "failed", "cancelled"];

export function ScheduledPage({ query }) {
  const { enabled } = useWorkspace().settings.scheduledMessages;
  const { ticket } = query;
  const maySchedule = enabled && can("MESSAGE_CREATE");
  const actions = maySchedule && html`
    <${Button} look="primary" icon="plus" onClick=${() => openDialog(ScheduleDialog, { ticket })}>${t("scheduled.new")}<//>`;
  return html`
    <${Page} name="scheduled" actions=${actions}>
      ${!enabled && html`<${Notice}>${t("error.featureDisabled")}<//>`}
      ${ticket && html`<${TicketCard} key=${ticket} id=${ticket}><${PostedButton} ticket=${ticket} maySchedule=${maySchedule} /><//>`}
      ${can("MESSAGE_READ")
        ? html`<${Messages} query=${query} maySchedule=${maySchedule} />`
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

function Messages({ query, maySchedule }) {
  const status = STATUSES.includes(query.status) ? query.status : "all";
  const asked = [query.ticket, status, pageNumber(query)];
  const messages = useLive(() => loadMessages(...asked), asked, (frame) => aboutScheduled(frame) || aboutHolds(frame));
  const empty = status === "all"
    ? html`<${Empty} icon="clock" title=${t("scheduled.empty.title")} text=${maySchedule ? t("scheduled.empty.text") : t("scheduled.empty.readOnly")} />`
    : html`<${Empty} icon="search" title=${t("filter.empty")} />`;
  const row = (record) => html`<${Row} key=${record._id} record=${record} maySchedule=${maySchedule} />`;
  return html`
    <section class="card">
      <div class="toolbar">
        <${StatusTabs} statuses=${STATUSES} current=${status} />
        <div class="actions">
          <${Search} value=${query.ticket} set=${(ticket) => filter({ ticket })} label=${t("ticket.search")} />
          <${PickTicketButton} pick=${(ticket) => filter({ ticket })} />
        </div>
      </div>
      <${List} from=${messages} label=${t("page.scheduled")} empty=${empty} row=${row} />
    </section>`;
}

function Row({ record, maySchedule }) {
  const { ticketId, messageType, signature } = record;
  const message = ofScheduled(record);
  const to = html`<${Link} to=${href("/scheduled", { ticket: ticketId })}>${t("ticket.name", { id: ticketId })}<//>`;
  const tag = messageType === "note" ? t("messageType.note") : !signature && t("scheduled.unsigned");
  const followUp = maySchedule && html`<${FollowUpButton} message=${message} view=${ScheduleDialog} props=${{ ticket: ticketId }} />`;
  return html`
    <${MessageRow} message=${message} to=${to} tags=${[tag]} first=${followUp}>
      ${can("MESSAGE_UPDATE") && html`
        <${Button} look="quiet" icon="edit" label=${t("scheduled.edit")} onClick=${() => openDialog(EditDialog, { record })} />`}
      <${CancelButton} message=${message} icon="close" label=${t("cancel.verb")} title=${t("cancel.title", { id: ticketId })} />
    <//>`;
}
