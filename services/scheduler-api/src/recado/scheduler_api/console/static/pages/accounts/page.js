import { aboutHolds, useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { filter, pageNumber } from "../../core/router.js";
import { t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { openDialog } from "../../ui/dialog.js";
import { List, Search } from "../../ui/list.js";
import { Page } from "../../ui/page.js";
import { Empty } from "../../ui/states.js";
import { Account } from "./account.js";
import { listAccounts } from "./accounts.js";
import { BindDialog } from "./forms.js";

export function AccountsPage({ query }) {
  const asked = [query.find, pageNumber(query)];
  const accounts = useLive(() => listAccounts(...asked), asked, aboutHolds);
  const actions = html`<${Button} look="primary" icon="plus" onClick=${() => openDialog(BindDialog)}>${t("accounts.bind")}<//>`;
  const empty = query.find
    ? html`<${Empty} icon="search" title=${t("accounts.noMatch")} />`
    : html`<${Empty} icon="phone" title=${t("accounts.empty.title")} text=${t("accounts.empty.text")} />`;
  return html`
    <${Page} name="accounts" actions=${actions}>
      <section class="card">
        <div class="toolbar"><${Search} value=${query.find} set=${(find) => filter({ find })} label=${t("accounts.search")} /></div>
        <${List} from=${accounts} label=${t("page.accounts")} empty=${empty} row=${(account) => html`<${Account} key=${account.id} account=${account} />`} />
      </section>
    <//>`;
}
