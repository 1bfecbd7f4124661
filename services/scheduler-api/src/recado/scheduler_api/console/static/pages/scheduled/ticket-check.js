// What would become of a message on a ticket, for its author to know before writing it.

import { ApiError, get, path } from "../../core/api.js";
import { explainError } from "../../core/explain.js";
import { aboutScheduled, useLive } from "../../core/live.js";
import { can } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";

export const checkTicket = async (id) => id && can("MESSAGE_CREATE") && get(path`/scheduled-messages/check-ticket/${id}`);

/** `rules` are the tenant's scheduling rules. */
export const warningOf = (check, rules) => (check?.status === "resolved" && rules.onTicketResolved === "cancel" ? t("ticket.willCancel") : "");

/** The check takes an erased contact's ticket for a missing one. An agent can tell only by their own messages. */
async function wasErased(id) {
  if (can("TENANT_ADMIN")) return (await get(path`/tickets/${id}`)).erased;
  return can("MESSAGE_READ") && (await get(path`/scheduled-messages/by-ticket/${id}`)).results.some(({ erased }) => erased);
}

async function checkWithReason(id) {
  const check = await checkTicket(id);
  return check?.status === null && (await wasErased(id).catch(() => false)) ? { ...check, reason: "contactErased" } : check;
}

/** `{fault, warning}`, as sentences. A message is refused for the first, and later cancelled for the second. */
export function useTicketCheck(id) {
  const rules = useWorkspace().settings.scheduledMessages;
  const { data } = useLive(() => checkWithReason(id), [id], aboutScheduled);
  const code = data && (data.status === null ? "ticketNotFound" : data.full && "ticketLimitReached");
  return {
    fault: code && explainError(new ApiError(code, { reason: data.reason, params: { most: rules.maxPendingPerTicket } })),
    warning: warningOf(data, rules),
  };
}
