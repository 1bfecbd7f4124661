// One gateway, and what can be done to it.

import { api } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { confirm, openDialog } from "../../ui/dialog.js";
import { Pairs } from "../../ui/facts.js";
import { Badge } from "../../ui/page.js";
import { toast } from "../../ui/toasts.js";
import { GatewayDialog } from "./form.js";
import { listGateways, routeOf } from "./gateways.js";

function askToDelete(gateway) {
  confirm({
    title: t("gateways.delete.title", { id: gateway.id }),
    text: t("gateways.delete.text"),
    verb: t("gateways.delete"),
    change: {
      send: () => api("DELETE", routeOf(gateway)),
      findOut: async () => !(await listGateways()).some(({ id }) => id === gateway.id) && gateway,
      done: () => toast(t("gateways.deleted", { id: gateway.id })),
    },
  });
}

export function Gateway({ gateway }) {
  const { clock } = useWorkspace();
  const { id, provider, url, businessAccountId, tenantId, readOnly, accounts, webhookUrl, webhookPath, webhookVerifiedAt: verifiedAt } = gateway;
  const facts = [
    [t("gateways.url"), url],
    [t("gateways.businessAccountId"), businessAccountId],
    [t("gateways.tenantId"), tenantId],
    [t("gateways.webhook"), webhookUrl ?? t("gateways.webhook.path", { path: webhookPath })],
    [t("gateways.verified"), verifiedAt && clock.moment(verifiedAt)],
  ];
  return html`
    <li class="entry">
      <div class="to"><h2>${id}</h2><${Badge}>${t(`provider.${provider}`)}<//></div>
      ${provider === "cloud" && !verifiedAt && html`<p class="why warn">${t("gateways.unverified")}</p>`}
      <${Pairs} of=${facts} />
      <div class="campaign-foot">
        <p class="hint">${t("gateways.accounts", { count: accounts })} ${readOnly && t("error.gatewayReadOnly")}</p>
        ${!readOnly && html`
          <div class="actions">
            <${Button} look="small" icon="edit" onClick=${() => openDialog(GatewayDialog, { gateway })}>${t("gateways.edit")}<//>
            <${Button} look="small" icon="trash" onClick=${() => askToDelete(gateway)}>${t("gateways.delete")}<//>
          </div>`}
      </div>
    </li>`;
}
