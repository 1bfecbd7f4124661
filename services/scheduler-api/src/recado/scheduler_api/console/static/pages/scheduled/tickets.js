// Only admins may read tickets. Everyone else knows one by its id.

import { get, path } from "../../core/api.js";
import { aboutScheduled, useLive } from "../../core/live.js";
import { html, useState } from "../../core/preact.js";
import { filter } from "../../core/router.js";
import { can } from "../../core/session.js";
import { phone, t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { Dialog, openDialog } from "../../ui/dialog.js";
import { Icon } from "../../ui/icon.js";
import { List } from "../../ui/list.js";
import { Badge } from "../../ui/page.js";
import { Empty } from "../../ui/states.js";
import { useTicketCheck } from "./ticket-check.js";

const TICKETS_SHOWN = 8;

function describe({ erased, contactId, number, lastMessage }) {
  const contact = erased ? [t("erased.contact")] : [contactId, phone(number)];
  return [...contact, lastMessage?.erased ? t("erased.message") : lastMessage?.body || lastMessage?.fileName].filter(Boolean).join(" · ");
}

function Summary({ id, ticket, fault }) {
  return html`
    <span class="ticket">
      <span class="to">
        <strong>${t("ticket.name", { id })}</strong>
        ${ticket && html`<${Badge} tone=${ticket.status === "open" ? "info" : ""}>${t(`ticket.${ticket.status}`)}<//>`}
      </span>
      ${ticket && html`<span class="hint">${describe(ticket)}</span>`}
      ${fault && html`<span class="fault">${fault}</span>`}
    </span>`;
}

export function TicketCard({ id, children }) {
  const { data, error } = useLive(async () => can("TENANT_ADMIN") && get(path`/tickets/${id}`), [id], aboutScheduled);
  const { fault, warning } = useTicketCheck(id);
  return html`
    <div class="card ticket-card">
      <span class="emblem"><${Icon} name="ticket" /></span>
      <${Summary} id=${id} ticket=${data} fault=${fault || warning || (error?.status === 404 && t("error.ticketNotFound"))} />
      ${children}
      <${Button} look="quiet" icon="close" label=${t("ticket.all")} onClick=${() => filter({ ticket: null })} />
    </div>`;
}

export function PickTicketButton({ pick }) {
  return can("TENANT_ADMIN") && html`<${Button} icon="ticket" onClick=${() => openDialog(TicketPicker, { pick })}>${t("ticket.pick")}<//>`;
}

function TicketPicker({ pick, close }) {
  const [page, setPage] = useState(1);
  const tickets = useLive(() => get("/tickets", { page, limit: TICKETS_SHOWN }), [page]);
  function choose(id) {
    close();
    pick(id);
  }
  const row = (ticket) => html`
    <li key=${ticket.id}>
      <button type="button" class="option" onClick=${() => choose(ticket.id)}><${Summary} id=${ticket.id} ticket=${ticket} /></button>
    </li>`;
  const empty = html`<${Empty} icon="ticket" title=${t("ticket.empty.title")} text=${t("ticket.empty.text")} />`;
  return html`
    <${Dialog} title=${t("ticket.pick.title")}>
      <div class="scroll"><${List} from=${tickets} label=${t("ticket.pick")} row=${row} empty=${empty} onPage=${setPage} /></div>
    <//>`;
}
