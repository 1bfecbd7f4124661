import { showRecord } from "../../core/live.js";
import { ofScheduled } from "../../core/messages.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { announceOutcome } from "../../ui/announcements.js";
import { checkTicket, warningOf } from "./ticket-check.js";

/** Returns the `done` of a form that makes or changes a scheduled message. */
export function useDone(close, wordsKey) {
  const { clock, settings } = useWorkspace();
  return async (record) => {
    close();
    showRecord(record);
    // The ticket may have been resolved since the form last asked.
    const warning = warningOf(await checkTicket(record.ticketId).catch(() => null), settings.scheduledMessages);
    const key = record.blockedBy === "previous" ? "scheduled.follows" : wordsKey;
    const good = t(key, { id: record.ticketId, time: clock.moment(record.scheduledAt), zone: clock.zoneName });
    announceOutcome(ofScheduled(record), good, warning || undefined);
  };
}
