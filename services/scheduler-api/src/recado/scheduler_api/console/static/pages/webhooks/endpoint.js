// One webhook endpoint, and what can be done to it.

import { api } from "../../core/api.js";
import { showRecord } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { ActionButton, Button } from "../../ui/button.js";
import { confirm, openDialog } from "../../ui/dialog.js";
import { Badge } from "../../ui/page.js";
import { toast } from "../../ui/toasts.js";
import { saving } from "../settings/saving.js";
import { DeliveriesDialog } from "./deliveries.js";
import { listEndpoints, routeOf } from "./endpoints.js";
import { EditDialog } from "./forms.js";
import { askToRotate } from "./secret.js";

function askToDelete(endpoint) {
  confirm({
    title: t("webhooks.delete.title"),
    text: t("webhooks.delete.text"),
    verb: t("webhooks.delete"),
    children: html`<code>${endpoint.url}</code>`,
    change: {
      send: () => api("DELETE", routeOf(endpoint)),
      findOut: async () => !(await listEndpoints()).some(({ id }) => id === endpoint.id) && endpoint,
      done: () => toast(t("webhooks.deleted")),
    },
  });
}

export function Endpoint({ endpoint }) {
  const { clock } = useWorkspace();
  const { url, events, enabled, disabled_reason: whyOff, created_by: user, created_at: createdAt } = endpoint;
  const route = routeOf(endpoint);
  const toggle = saving({ route, body: { enabled: !enabled }, show: showRecord, savedText: enabled ? t("webhooks.turnedOff") : t("webhooks.turnedOn") });
  const showDeliveries = (props) => openDialog(DeliveriesDialog, { endpoint, ...props });
  const test = {
    send: () => api("POST", `${route}/test`),
    // The deliveries show whether a sample left, so they answer for a lost answer too.
    findOut: async () => ({}),
    done: ({ event_id: id }) => showDeliveries({ sample: { id } }),
  };
  const tone = enabled ? "good" : whyOff === "manual" ? "warn" : "bad";
  return html`
    <li class="endpoint">
      <div class="to"><h2>${url}</h2><${Badge} tone=${tone}>${enabled ? t("webhooks.on") : t("webhooks.off")}<//></div>
      ${!enabled && html`<p class="why ${tone}">${t(`offReason.${whyOff}`)} ${t("webhooks.catchesUp")}</p>`}
      <p class="to">${(events ?? [t("webhooks.events.all")]).map((type) => html`<span class="tag">${type}</span>`)}</p>
      <div class="campaign-foot">
        <p class="hint">${t("webhooks.made", { user, time: clock.moment(createdAt) })}</p>
        <div class="actions">
          <${Button} look="small" icon="history" onClick=${() => showDeliveries()}>${t("deliveries.title")}<//>
          ${enabled && html`<${ActionButton} look="small" icon="send" change=${test}>${t("webhooks.test")}<//>`}
          <${Button} look="small" icon="edit" onClick=${() => openDialog(EditDialog, { endpoint })}>${t("webhooks.edit")}<//>
          <${ActionButton} look="small" icon=${enabled ? "pause" : "play"} change=${toggle}>${enabled ? t("webhooks.turnOff") : t("webhooks.turnOn")}<//>
          <${Button} look="small" icon="key" onClick=${() => askToRotate(endpoint)}>${t("secret.rotate")}<//>
          <${Button} look="small" icon="trash" onClick=${() => askToDelete(endpoint)}>${t("webhooks.delete")}<//>
        </div>
      </div>
    </li>`;
}
