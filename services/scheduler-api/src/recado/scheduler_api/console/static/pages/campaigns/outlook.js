// What is next for a campaign that has not ended, in a few sentences.

import { get } from "../../core/api.js";
import { useLive } from "../../core/live.js";
import { isPast, ofJob } from "../../core/messages.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";

/** Reminders each expire at their own time, so a finish after the next expiry does not show that any is late. */
async function lastRowIfLate({ id, account_id }) {
  const read = (page) => get("/whatsapp/queue", { account_id, campaign_id: id, status: "open", page, limit: 1 });
  const first = await read(1);
  const [last] = (first.meta.total > 1 ? await read(first.meta.total) : first).results;
  return last && ofJob(last).willExpire && last;
}

export function Outlook({ campaign }) {
  const { clock } = useWorkspace();
  const { status, blocked_by: block, expected_finish: finish, paused_until: pausedUntil } = campaign;
  const mayBeLate = isPast(finish, campaign.expires_at);
  const { data: late } = useLive(async () => mayBeLate && lastRowIfLate(campaign), [mayBeLate]);
  return [
    status === "scheduled" && t("campaign.starts", { time: clock.moment(campaign.send_at) }),
    block && t(`block.${block}`),
    pausedUntil && t("pause.ends", { time: clock.moment(pausedUntil) }),
    late
      ? t("campaign.willExpire", { time: clock.moment(late.expires_at) })
      : !campaign.paused && finish && t("campaign.ends", { time: clock.moment(finish) }),
  ].filter(Boolean).join(" ");
}
