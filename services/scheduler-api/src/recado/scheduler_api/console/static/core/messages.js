// A job or a scheduled message, in the one shape that rows, details and toasts share.

import { api, get, path } from "./api.js";
import { fileOf, routeOfMedia } from "./media.js";
import { userId } from "./session.js";

export const isWaiting = ({ status }) => status === "pending" || status === "paused";
const isOpen = (record) => isWaiting(record) || record.status === "processing";
const hasFile = ({ type }) => type !== "text" && type !== "template";

/** A null `at` is a time too far away to forecast. */
export const isPast = (at, expiresAt) => Boolean(expiresAt) && (!at || Date.parse(at) >= Date.parse(expiresAt));

/** Either may be null, for no time. */
export const isSameTime = (one, other) => (one && other ? Date.parse(one) === Date.parse(other) : !one && !other);

/** What a job and a search's record have under the same names. */
function sharedFields(record) {
  return {
    id: record.id,
    status: record.status,
    unconfirmed: record.unconfirmed,
    erased: record.erased,
    at: record.sent_at ?? record.scheduled_at,
    number: record.number,
    accountId: record.account_id,
    expiresAt: record.expires_at,
    after: record.after,
    cancelOnReply: record.cancel_on_reply,
    errorCode: record.error_code,
    cancelReason: record.cancel_reason,
    blockedBy: record.blocked_by,
    deliveredAt: record.delivered_at,
    readAt: record.read_at,
    repliedAt: record.replied_at,
    reference: record.reference,
    metadata: record.metadata,
    isTemplate: record.type === "template",
    template: record.template,
    fallbackTemplate: record.fallback_template,
    fallbackUsed: record.fallback_used,
  };
}

export function ofJob(job) {
  const route = path`/whatsapp/queue/${job.id}`;
  const openOnes = async () => (await get("/whatsapp/queue", { account_id: job.account_id, number: job.number, status: "open", limit: 100 })).results;
  return {
    ...sharedFields(job),
    isEstimate: true,
    text: job.message,
    kind: job.kind,
    file: hasFile(job) && {
      type: job.media_type ?? job.type,
      name: job.file_name,
      url: job.media_url,
      route: job.media_size && `${route}/media`,
    },
    recurrence: job.recurrence,
    willExpire: isWaiting(job) && isPast(job.scheduled_at, job.expires_at),
    historyRoute: `${route}/history`,
    retryRoute: `${route}/retry`,
    shapeOf: ofJob,
    read: () => get(route),
    cancel: (query) => api("DELETE", route, { query }),
    seriesGoesOn: async () => (await openOnes()).some((other) => other.series_id === job.series_id),
  };
}

export function ofScheduled(record) {
  const { _id: id, ticketId } = record;
  const onTicket = async () => (await get(path`/scheduled-messages/by-ticket/${ticketId}`)).results;
  return {
    ...record,
    id,
    at: record.sentAt ?? record.scheduledAt,
    text: record.body,
    file: fileOf(record),
    historyRoute: path`/scheduled-messages/history/${id}`,
    retryRoute: path`/scheduled-messages/retry/${id}`,
    shapeOf: ofScheduled,
    read: async () => (await onTicket()).find((other) => other._id === id),
    // An occurrence may leave while it is being edited, and then the changes go to the next one.
    async readEditable() {
      const all = await onTicket();
      const own = all.find((other) => other._id === id);
      return (!isWaiting(own) && own.recurrence && all.find((other) => other.seriesId === own.seriesId && isWaiting(other))) || own;
    },
    cancel: (query) => api("PATCH", path`/scheduled-messages/cancel/${id}`, { query }),
    seriesGoesOn: async () => (await onTicket()).some((other) => other.seriesId === record.seriesId && isOpen(other)),
  };
}

/** A message of either origin and any author, as a search finds it. */
export function ofFound(record) {
  const route = path`/messages/${record.id}`;
  return {
    ...sharedFields(record),
    isOthers: record.author_id !== userId,
    text: record.text,
    ticketId: record.ticket_id,
    kind: record.origin === "job" && record.kind,
    file: hasFile(record) && { type: record.type, name: record.file_name, route: routeOfMedia(record.media_id) },
    historyRoute: `${route}/history`,
    read: () => get(route),
    cancel: () => api("POST", `${route}/cancel`),
  };
}
