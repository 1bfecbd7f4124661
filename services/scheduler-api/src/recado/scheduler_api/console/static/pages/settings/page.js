import { get } from "../../core/api.js";
import { useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Page } from "../../ui/page.js";
import { Empty, Loaded } from "../../ui/states.js";
import { OptOuts } from "./opt-outs.js";
import { QueueForm } from "./queue-form.js";
import { Kept } from "./saving.js";
import { Section } from "./section.js";
import { TenantForm } from "./tenant-form.js";

function QueueSettings({ account }) {
  const settings = useLive(() => get("/whatsapp/settings", { account_id: account.id }), [account.id]);
  const show = (stored) => settings.show(() => stored);
  return html`<${Kept} name="queue ${account.id}"><${Loaded} from=${settings}>${(saved) => html`<${QueueForm} saved=${saved} show=${show} />`}<//><//>`;
}

export function SettingsPage() {
  const { account } = useWorkspace();
  const isAdmin = can("TENANT_ADMIN");
  return html`
    <${Page} name="settings">
      ${account && html`<${Section} name="queue" values=${{ account: account.id }}><${QueueSettings} account=${account} /><//>`}
      ${isAdmin && html`<${Section} name="tenant"><${Kept} name="tenant"><${TenantForm} /><//><//>`}
      ${(account || isAdmin) && can("MESSAGE_READ") && html`<${Section} name="optOuts"><${OptOuts} /><//>`}
      ${!account && !isAdmin && html`<div class="card"><${Empty} icon="sliders" title=${t("noAccount.title")} text=${t("noAccount.text")} /></div>`}
    <//>`;
}
