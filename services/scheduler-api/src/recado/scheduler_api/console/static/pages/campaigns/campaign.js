// One campaign: its progress, and what can be done to it.

import { api, get, getFile, path } from "../../core/api.js";
import { readIf } from "../../core/changes.js";
import { showRecord } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { href, Link } from "../../core/router.js";
import { can } from "../../core/session.js";
import { number, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { ActionButton, Button, DownloadButton } from "../../ui/button.js";
import { confirm, openDialog } from "../../ui/dialog.js";
import { Excerpt } from "../../ui/message-row.js";
import { Notice } from "../../ui/notice.js";
import { Badge } from "../../ui/page.js";
import { PauseUntilButton } from "../../ui/pause-until.js";
import { toast } from "../../ui/toasts.js";
import { DetailsDialog } from "./details.js";
import { Outlook } from "./outlook.js";
import { ByReason } from "./rejected.js";
import { RetryDialog } from "./retry.js";

const TONES = { running: "info", held: "warn", paused: "warn", finished: "good" };
const hasEnded = ({ status }) => status === "finished" || status === "cancelled";
const IS_DONE = {
  pause: (campaign) => campaign.status === "paused" || hasEnded(campaign),
  resume: (campaign) => campaign.status !== "paused",
  cancel: hasEnded,
};

function steering(route, verb) {
  return {
    send: () => api("POST", `${route}/${verb}`),
    findOut: readIf(() => get(route), IS_DONE[verb]),
    done(record) {
      showRecord(record);
      if (record.status === "finished") toast(t("campaign.alreadyFinished", { name: record.name }), "warn");
      if (record.status === "cancelled") toast(t("campaign.cancelled", { name: record.name }));
    },
  };
}

export function Campaign({ campaign }) {
  const { clock } = useWorkspace();
  const { id, name, status, sent, delivered, read, replied, failed, cancelled, rejected } = campaign;
  const waiting = campaign.pending + campaign.paused + campaign.processing;
  const route = path`/whatsapp/campaigns/${id}`;
  const isOpen = !hasEnded(campaign);
  const cancel = () => confirm({
    title: t("campaign.cancel.title"),
    text: t("campaign.cancel.text", { name }),
    verb: t("campaign.cancel"),
    ofAccount: true,
    change: steering(route, "cancel"),
  });
  const shown = status === "running" && campaign.blocked_by ? "held" : status;
  const toggle = status === "paused" ? "resume" : "pause";
  const pausing = { route: `${route}/pause`, until: campaign.paused_until, read: () => get(route), isPaused: IS_DONE.pause, done: steering(route, "pause").done };
  return html`
    <li class="campaign">
      <div class="to">
        <h2><${Link} to=${href("/queue", { campaign: id, status: "all" })}>${name}<//></h2>
        <${Badge} tone=${TONES[shown]}>${t(`campaignStatus.${shown}`)}<//>
        ${campaign.template && html`<span class="tag">${t("template.named", campaign.template)}</span>`}
        <span class="hint">${t(`kind.${campaign.kind}`)} · ${clock.moment(campaign.created_at)}</span>
      </div>
      <${Excerpt} text=${campaign.message} />
      ${status === "paused" && campaign.pause_reason && html`<${Notice}>${t(`campaignPause.${campaign.pause_reason}`)}<//>`}
      <${Progress} campaign=${campaign} />
      <dl class="counts">
        ${Object.entries({ sent, delivered, read, replied, waiting, failed, cancelled, rejected })
          .filter(([what, count]) => count || what === "sent")
          .map(([what, count]) => html`<div><dt>${t(`tab.${what}`)}</dt><dd>${number(count)}</dd></div>`)}
      </dl>
      <${ByReason} counts=${campaign.rejected_by_reason} />
      <div class="campaign-foot">
        <p class="hint">${isOpen && html`<${Outlook} campaign=${campaign} />`}</p>
        <div class="actions">
          ${isOpen && can("MESSAGE_UPDATE") && html`
            <${ActionButton} look="small" icon=${toggle === "pause" ? "pause" : "play"} change=${steering(route, toggle)}>
              ${t(`action.${toggle}`)}
            <//>
            <${PauseUntilButton} look="small" pause=${pausing} />
            <${Button} look="small" icon="close" onClick=${cancel}>${t("campaign.cancel")}<//>`}
          ${failed > 0 && status !== "cancelled" && can("MESSAGE_CREATE") && html`
            <${Button} look="small" icon="retry" onClick=${() => openDialog(RetryDialog, { campaign, route })}>${t("campaign.retry")}<//>`}
          <${Button} look="small" icon="history" onClick=${() => openDialog(DetailsDialog, { campaign })}>${t("campaign.details")}<//>
          <${DownloadButton} read=${() => getFile(`${route}/results.csv`)} name="${name}.csv">${t("campaign.results")}<//>
          ${rejected > 0 && html`
            <${DownloadButton} read=${() => getFile(`${route}/rejected.csv`)} name="${name} - ${t("tab.rejected")}.csv">${t("campaign.rejected")}<//>`}
        </div>
      </div>
    </li>`;
}

function Progress({ campaign: { name, sent, failed, cancelled, total } }) {
  const percent = (count) => `${(100 * count) / (total || 1)}%`;
  return html`
    <div class="progress" role="progressbar" aria-label=${name} aria-valuemax=${total} aria-valuenow=${sent + failed + cancelled}>
      <svg aria-hidden="true">
        <rect class="cancelled" width=${percent(sent + failed + cancelled)} height="100%" />
        <rect class="failed" width=${percent(sent + failed)} height="100%" />
        <rect class="sent" width=${percent(sent)} height="100%" />
      </svg>
    </div>`;
}
