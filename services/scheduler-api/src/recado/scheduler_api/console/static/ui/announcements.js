// What deserves a word on whichever page is open.

import { explainState } from "../core/explain.js";
import { onFrame } from "../core/socket.js";
import { t } from "../core/words.js";
import { toast } from "./toasts.js";

const TONES = { whatsapp_reconnected: "good", message_cancelled: "warn", campaign_cancelled: "warn", campaign_paused: "warn" };

export const toneOfNotification = (type) => TONES[type] ?? "bad";
export const titleOfNotification = ({ type, ticket_id: id }) => t(`notification.${type}.title`, { id });

export function announceNews() {
  return onFrame(({ event, data }) => {
    if (event === "notification") {
      const { type, ticket_id: ticket, account_id: account } = data.item;
      const where = account && !ticket ? ` · ${t("account.named", { account })}` : "";
      toast(titleOfNotification(data.item) + where, toneOfNotification(type));
    }
    if (event === "scheduled_message_sent") toast(t("scheduled.wasSent", { id: data.ticketId }));
  });
}

/** To wait for the message that it follows is what was asked of it. */
const causeForConcern = (message) => explainState(message.blockedBy === "previous" ? { ...message, blockedBy: null } : message);

/** The API accepts some messages only to cancel them, so `good` is said only of one that will leave. */
export function announceOutcome(message, good, warning = causeForConcern(message)) {
  if (message.status === "cancelled") toast(`${t("message.notSent")} ${explainState(message)}`, "bad");
  else if (message.willExpire) toast(warning, "warn");
  else toast(`${good} ${warning}`.trim(), warning ? "warn" : "good");
}
