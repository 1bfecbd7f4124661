// A campaign's whole text and options. Its rows share the options, so any one of them has them,
// unless its contact was erased. Retention may have deleted them all.

import { get } from "../../core/api.js";
import { useLive } from "../../core/live.js";
import { ofJob } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Dialog } from "../../ui/dialog.js";
import { Facts } from "../../ui/facts.js";
import { Loaded } from "../../ui/states.js";

const ROWS_READ = 20;

function optionsIn(jobs) {
  const job = jobs.find(({ erased }) => !erased) ?? jobs[0];
  // A reminder expires at its own row's time.
  const sharesExpiry = jobs.every(({ expires_at: at }) => at === job.expires_at);
  return job && { ...ofJob(job), number: null, expiresAt: sharesExpiry && job.expires_at };
}

export function DetailsDialog({ campaign }) {
  const rows = useLive(() => get("/whatsapp/queue", { account_id: campaign.account_id, campaign_id: campaign.id, limit: ROWS_READ }), []);
  return html`
    <${Dialog} title=${campaign.name}>
      <div class="fields" tabindex="0" role="group" aria-label=${t("campaign.details")}>
        ${campaign.message && html`<p class="bubble" dir="auto">${campaign.message}</p>`}
        <${Loaded} from=${rows}>${({ results }) => html`<${Facts} of=${{ ...optionsIn(results), template: campaign.template, sendAt: campaign.send_at }} />`}<//>
      </div>
    <//>`;
}
