// The frames that deserve a word on whichever page is open.

import { onFrame } from "../core/socket.js";
import { t } from "../core/words.js";
import { toast } from "./toasts.js";

export const toneOfNotification = (type) => (type === "whatsapp_reconnected" ? "good" : "bad");

export function announceNews() {
  return onFrame(({ event, data }) => {
    if (event === "notification") toast(t(`notification.${data.item.type}.title`), toneOfNotification(data.item.type));
    if (event === "scheduled_message_sent") toast(t("scheduled.wasSent", { id: data.ticketId }));
    if (event === "scheduled_message_failed") toast(t("scheduled.needsLook", { id: data.ticketId }), "bad");
  });
}
