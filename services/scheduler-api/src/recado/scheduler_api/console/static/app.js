// Loads what every page needs, and picks the page.

import { get } from "./core/api.js";
import { clockIn } from "./core/clock.js";
import { aboutHolds, useLive } from "./core/live.js";
import { html, useEffect, useMemo, useState } from "./core/preact.js";
import { go, place } from "./core/router.js";
import { can, isMemberOf, isSupervisingAdmin, signedOut, supervises } from "./core/session.js";
import { connect } from "./core/socket.js";
import { t } from "./core/words.js";
import { Workspace } from "./core/workspace.js";
import { DraftsElsewhere, reopenDrafts } from "./kept-drafts.js";
import { AccountsPage } from "./pages/accounts/page.js";
import { CampaignsPage } from "./pages/campaigns/page.js";
import { GatewaysPage } from "./pages/gateways/page.js";
import { MessagesPage } from "./pages/messages/page.js";
import { NotificationsPage } from "./pages/notifications.js";
import { PersonalDataPage } from "./pages/personal-data/page.js";
import { QueuePage } from "./pages/queue/page.js";
import { ScheduledPage } from "./pages/scheduled/page.js";
import { SettingsPage } from "./pages/settings/page.js";
import { UsagePage } from "./pages/usage/page.js";
import { WebhooksPage } from "./pages/webhooks/page.js";
import { announceNews } from "./ui/announcements.js";
import { Dialogs } from "./ui/dialog.js";
import { Guard } from "./ui/guard.js";
import { Page } from "./ui/page.js";
import { Doorstep, Shell } from "./ui/shell.js";
import { Empty, Loaded } from "./ui/states.js";
import { Toasts } from "./ui/toasts.js";

const ACCOUNT_KEY = "recado.account";
const reads = can("MESSAGE_READ");
const PAGES = [
  { name: "scheduled", icon: "clock", view: ScheduledPage, allowed: reads || can("MESSAGE_CREATE") },
  { name: "queue", icon: "queue", view: QueuePage, allowed: reads, needsAccount: true },
  { name: "campaigns", icon: "megaphone", view: CampaignsPage, allowed: reads, needsAccount: true },
  { name: "messages", icon: "search", view: MessagesPage, allowed: reads || supervises },
  { name: "usage", icon: "chart", view: UsagePage, allowed: supervises, refusal: "needsSupervisor" },
  { name: "webhooks", icon: "plug", view: WebhooksPage, allowed: isSupervisingAdmin, refusal: "notSupervisor" },
  { name: "notifications", icon: "bell", view: NotificationsPage, allowed: reads },
  { name: "settings", icon: "sliders", view: SettingsPage, allowed: reads || can("TENANT_ADMIN") },
  { name: "personal-data", icon: "shield", view: PersonalDataPage, allowed: isSupervisingAdmin, refusal: "notSupervisor" },
  { name: "accounts", icon: "phone", view: AccountsPage, allowed: can("PLATFORM_ADMIN"), refusal: "needsPlatformAdmin" },
  { name: "gateways", icon: "server", view: GatewaysPage, allowed: can("GATEWAY_ADMIN"), refusal: "needsOperator" },
];

export function App() {
  const why = signedOut.use();
  if (!why) return html`<${SignedIn} />`;
  return html`<${Doorstep}><h1>${t(`signedOut.${why}.title`)}</h1><p>${t(`signedOut.${why}.text`)}</p><//>`;
}

async function loadWorkspace() {
  const [settings, accounts] = await Promise.all([get("/settings"), reads ? get("/whatsapp/accounts") : { results: [] }]);
  return { settings, accounts: accounts.results };
}

function SignedIn() {
  const workspace = useLive(loadWorkspace, [], aboutHolds);
  useEffect(reopenDrafts, []);
  useEffect(() => {
    if (!reads) return undefined;
    connect();
    return announceNews();
  }, []);
  const showSettings = (settings) => workspace.show((data) => ({ ...data, settings }));
  if (workspace.data) return html`<${Console} ...${workspace.data} showSettings=${showSettings} />`;
  return html`<${Doorstep}><h1 class="unseen">recado</h1><${Loaded} from=${workspace} /><//>`;
}

function Console({ settings, showSettings, accounts }) {
  const { path, query } = place.use();
  const [chosenId, setChosenId] = useState(sessionStorage.getItem(ACCOUNT_KEY));
  const account = accounts.find(({ id }) => id === chosenId) ?? accounts.find((other) => !isMemberOf(other)) ?? accounts[0];
  const clock = useMemo(() => clockIn(settings.timezone), [settings.timezone]);
  const menu = PAGES.filter((page) => page.allowed && (account || !page.needsAccount));
  const page = PAGES.find(({ name }) => path === `/${name}`) ?? menu[0] ?? PAGES[0];

  function keepAccount(id) {
    sessionStorage.setItem(ACCOUNT_KEY, id);
    setChosenId(id);
  }
  function chooseAccount(id) {
    keepAccount(id);
    if (page.needsAccount) go(path, { replace: true });
  }
  // The account that is shown stays the chosen one when another, which sorts before it, is bound.
  useEffect(() => void (account && keepAccount(account.id)), [account?.id]);

  const lack = !page.allowed ? page.refusal ?? "forbidden" : page.needsAccount && !account ? "noAccount" : null;
  return html`
    <${Workspace.Provider} value=${{ settings, showSettings, clock, accounts, account }}>
      <${Shell} menu=${menu} current=${page.name} onAccount=${chooseAccount}>
        <${DraftsElsewhere} />
        ${lack
          ? html`<${Page} name=${page.name}>
              <div class="card"><${Empty} icon=${page.icon} title=${t(`${lack}.title`)} text=${t(`${lack}.text`)} /></div>
            <//>`
          : html`<${Guard} key="${page.name} ${account?.id}"><${page.view} query=${query} /><//>`}
      <//>
      <${Dialogs} />
      <${Toasts} />
    <//>`;
}
