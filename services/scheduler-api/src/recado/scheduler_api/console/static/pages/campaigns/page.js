import { get } from "../../core/api.js";
import { aboutAccount, aboutHolds, useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { pageNumber } from "../../core/router.js";
import { can } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { openDialog } from "../../ui/dialog.js";
import { List } from "../../ui/list.js";
import { Page } from "../../ui/page.js";
import { Empty } from "../../ui/states.js";
import { HoldBanner } from "../queue/hold-banner.js";
import { readStats } from "../queue/stats.js";
import { Campaign } from "./campaign.js";
import { ListDrop } from "./list-file.js";
import { NewCampaignDialog } from "./new.js";

const CAMPAIGNS_SHOWN = 10;

export function CampaignsPage({ query }) {
  const { account } = useWorkspace();
  const asked = { account_id: account.id, page: pageNumber(query), limit: CAMPAIGNS_SHOWN };
  const campaigns = useLive(() => get("/whatsapp/campaigns", asked), [asked], aboutAccount(account.id));
  const isPaused = account.pauseReason === "manual";
  const stats = useLive(async () => isPaused && readStats(account), [account.id, isPaused], aboutHolds);
  const empty = html`<${Empty} icon="megaphone" title=${t("campaigns.empty.title")} text=${can("MESSAGE_CREATE") && t("campaigns.empty.text")} />`;
  return html`
    <${Page} name="campaigns">
      <${HoldBanner} hold=${account.pauseReason} until=${stats.data?.paused_until} />
      ${can("MESSAGE_CREATE") && html`<${ListDrop} set=${(file) => openDialog(NewCampaignDialog, { file })} />`}
      <section class="card">
        <${List} from=${campaigns} label=${t("page.campaigns")} empty=${empty}
          row=${(campaign) => html`<${Campaign} key=${campaign.id} campaign=${campaign} />`} />
      </section>
    <//>`;
}
