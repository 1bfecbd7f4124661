// A campaign's whole text and options. Its rows share the options, so any one of them has them.

import { get } from "../../core/api.js";
import { useLive } from "../../core/live.js";
import { ofJob } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Dialog } from "../../ui/dialog.js";
import { Facts } from "../../ui/facts.js";
import { Loaded } from "../../ui/states.js";

export function DetailsDialog({ campaign }) {
  const rows = useLive(() => get("/whatsapp/queue", { account_id: campaign.account_id, campaign_id: campaign.id, limit: 1 }), []);
  return html`
    <${Dialog} title=${campaign.name}>
      <div class="fields" tabindex="0" role="group" aria-label=${t("campaign.details")}>
        ${campaign.message && html`<p class="bubble" dir="auto">${campaign.message}</p>`}
        <${Loaded} from=${rows}>${({ results: [job] }) => html`<${Facts} of=${{ ...ofJob(job), number: null, sendAt: campaign.send_at }} />`}<//>
      </div>
    <//>`;
}
