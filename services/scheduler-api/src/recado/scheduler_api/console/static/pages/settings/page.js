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
import { TenantForm } from "./tenant-form.js";

function Section({ name, values, children }) {
  return html`
    <section class="settings" aria-labelledby="settings-${name}">
      <div><h2 id="settings-${name}">${t(`settings.${name}`)}</h2><p class="hint">${t(`settings.${name}.text`, values)}</p></div>
      <div class="card">${children}</div>
    </section>`;
}

function QueueSettings({ account }) {
  const settings = useLive(() => get("/whatsapp/settings", { account_id: account.id }), [account.id]);
  return html`<${Loaded} from=${settings}>${(saved) => html`<${QueueForm} saved=${saved} />`}<//>`;
}

export function SettingsPage() {
  const { account, settings } = useWorkspace();
  const isAdmin = can("TENANT_ADMIN");
  return html`
    <${Page} name="settings">
      ${account && html`<${Section} name="queue" values=${{ account: account.id }}><${QueueSettings} account=${account} /><//>`}
      ${isAdmin && html`<${Section} name="tenant"><${TenantForm} saved=${settings} /><//>`}
      ${(account || isAdmin) && can("MESSAGE_READ") && html`<${Section} name="optOuts"><${OptOuts} /><//>`}
      ${!account && !isAdmin && html`<div class="card"><${Empty} icon="sliders" title=${t("noAccount.title")} text=${t("noAccount.text")} /></div>`}
    <//>`;
}
