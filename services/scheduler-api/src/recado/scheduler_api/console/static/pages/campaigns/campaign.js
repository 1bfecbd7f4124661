// One campaign: its progress, and what can be done to it.

import { api, download, path } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { href, Link } from "../../core/router.js";
import { can } from "../../core/session.js";
import { number, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { ActionButton, Button } from "../../ui/button.js";
import { confirm, Dialog, openDialog } from "../../ui/dialog.js";
import { Switch } from "../../ui/fields.js";
import { Form, useFields } from "../../ui/form.js";
import { Badge } from "../../ui/page.js";
import { toast } from "../../ui/toasts.js";

const TONES = { running: "info", held: "warn", paused: "warn", finished: "good" };
const EXCERPT_CHARACTERS = 400;

export function Campaign({ campaign }) {
  const { clock } = useWorkspace();
  const { id, name, status, sent, delivered, read, failed, cancelled, rejected, blocked_by: block } = campaign;
  const waiting = campaign.pending + campaign.paused + campaign.processing;
  const route = path`/whatsapp/campaigns/${id}`;
  const isOpen = !["finished", "cancelled"].includes(status);
  const cancel = () => confirm({
    title: t("campaign.cancel.title"),
    text: t("campaign.cancel.text", { name }),
    verb: t("campaign.cancel"),
    action: () => api("POST", `${route}/cancel`),
  });
  const shown = status === "running" && block ? "held" : status;
  const toggle = status === "paused" ? "resume" : "pause";
  const outlook = [
    status === "scheduled" && t("campaign.starts", { time: clock.moment(campaign.send_at) }),
    block && t(`block.${block}`),
    !campaign.paused && campaign.expected_finish && t("campaign.ends", { time: clock.moment(campaign.expected_finish) }),
  ];
  return html`
    <li class="campaign">
      <div class="to">
        <h2><${Link} to=${href("/queue", { campaign: id, status: "all" })}>${name}<//></h2>
        <${Badge} tone=${TONES[shown]}>${t(`campaignStatus.${shown}`)}<//>
        <span class="hint">${t(`kind.${campaign.kind}`)} · ${clock.moment(campaign.created_at)}</span>
      </div>
      <p class="text" dir="auto">${campaign.message.slice(0, EXCERPT_CHARACTERS)}</p>
      <${Progress} campaign=${campaign} />
      <dl class="counts">
        ${Object.entries({ sent, delivered, read, waiting, failed, cancelled, rejected })
          .filter(([what, count]) => count || what === "sent")
          .map(([what, count]) => html`<div><dt>${t(`tab.${what}`)}</dt><dd>${number(count)}</dd></div>`)}
      </dl>
      <div class="campaign-foot">
        <p class="hint">${isOpen && outlook.filter(Boolean).join(" ")}</p>
        <div class="actions">
          ${isOpen && can("MESSAGE_UPDATE") && html`
            <${ActionButton} look="small" icon=${toggle === "pause" ? "pause" : "play"} action=${() => api("POST", `${route}/${toggle}`)}>
              ${t(`action.${toggle}`)}
            <//>
            <${Button} look="small" icon="close" onClick=${cancel}>${t("campaign.cancel")}<//>`}
          ${failed > 0 && status !== "cancelled" && can("MESSAGE_CREATE") && html`
            <${Button} look="small" icon="retry" onClick=${() => openDialog(RetryDialog, { campaign, route })}>${t("campaign.retry")}<//>`}
          <${ActionButton} look="small" icon="download" action=${() => download(`${route}/results.csv`, `${name}.csv`)}>
            ${t("campaign.results")}
          <//>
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

function RetryDialog({ campaign: { failed, unconfirmed }, route, close }) {
  const [body, bind] = useFields({ include_unconfirmed: false });
  const count = body.include_unconfirmed ? failed : failed - unconfirmed;
  async function submit() {
    const { retried } = await api("POST", `${route}/retry`, { body });
    close();
    toast(t("campaign.retried", { count: retried }));
  }
  return html`
    <${Dialog} title=${t("campaign.retry")} close=${close} size="narrow">
      <${Form} submit=${submit} verb=${count > 0 && t("retry.verb")} beside=${html`<${Button} onClick=${close}>${t("action.back")}<//>`}>
        <p>${t("campaign.retry.text", { count })}</p>
        ${unconfirmed > 0 && html`
          <${Switch} label=${t("campaign.retry.unconfirmed", { count: unconfirmed })} hint=${t("campaign.retry.risk")}
            ...${bind("include_unconfirmed")} />`}
      <//>
    <//>`;
}
