// What surrounds every page: the menu, the account, the socket's state and the bell.

import { get } from "../core/api.js";
import { discardAll } from "../core/drafts.js";
import { aboutNotifications, useLive } from "../core/live.js";
import { html, useEffect, useRef } from "../core/preact.js";
import { Link } from "../core/router.js";
import { can, signOut, userName } from "../core/session.js";
import { socketState } from "../core/socket.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { Button } from "./button.js";
import { Icon } from "./icon.js";

const MOST_COUNTED = 99;
const LINKS_ON_A_PHONE = 5;

const Brand = () => html`<span class="brand"><img src="/console/icon.svg" alt="" /><span>recado</span></span>`;

export const Doorstep = ({ children }) => html`<main class="doorstep"><div class="card"><${Brand} />${children}</div></main>`;

export function Shell({ menu, current, onAccount, children }) {
  const main = useRef();
  const shown = useRef(current);
  // As after a real page load, the keyboard and a screen reader start at the new page's top.
  useEffect(() => {
    if (shown.current === current) return;
    shown.current = current;
    main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [current]);
  function skip(event) {
    event.preventDefault();
    main.current.focus();
  }
  return html`
    <div class="shell">
      <header class="top">
        <a class="skip button" href="#content" onClick=${skip}>${t("shell.skip")}</a>
        <${Brand} />
        <${Menu} pages=${menu.filter(({ name }) => name !== "notifications")} current=${current} />
        <div class="tools">
          <${AccountChoice} onAccount=${onAccount} />
          ${can("MESSAGE_READ") && html`<${SocketState} /><${Bell} current=${current === "notifications"} />`}
          <span class="user">${userName}</span>
          <${Button} look="quiet" icon="leave" label=${t("shell.signOut")} onClick=${() => discardAll().finally(signOut)} />
        </div>
      </header>
      <main id="content" ref=${main} tabindex="-1">${children}</main>
    </div>`;
}

/** On a phone, the links that do not fit are behind "More". A wide screen shows them all. */
function Menu({ pages, current }) {
  const rest = useRef();
  const fitting = pages.length > LINKS_ON_A_PHONE ? LINKS_ON_A_PHONE - 1 : pages.length;
  const others = pages.slice(fitting);
  const link = ({ name, icon }) => html`
    <${Link} key=${name} to="/${name}" aria-current=${name === current ? "page" : undefined}>
      <${Icon} name=${icon} />${t(`menu.${name}`)}
    <//>`;
  return html`
    <nav aria-label=${t("shell.menu")}>
      ${pages.slice(0, fitting).map(link)}
      ${others.length > 0 && html`
        <button type="button" popovertarget="more-pages" aria-current=${others.some(({ name }) => name === current) || undefined}>
          <${Icon} name="more" />${t("menu.more")}
        </button>
        <div id="more-pages" popover="auto" ref=${rest} onClick=${() => rest.current.togglePopover(false)}>${others.map(link)}</div>`}
    </nav>`;
}

function AccountChoice({ onAccount }) {
  const { accounts, account } = useWorkspace();
  if (accounts.length < 2) return null;
  return html`
    <select aria-label=${t("shell.account")} title=${account.id} value=${account.id} onChange=${(event) => onAccount(event.target.value)}>
      ${accounts.map(({ id }) => html`<option value=${id}>${id}</option>`)}
    </select>`;
}

function SocketState() {
  const state = socketState.use();
  return html`<span class="socket ${state}" role="status"><span>${t(`socket.${state}`)}</span></span>`;
}

function Bell({ current }) {
  const { data } = useLive(() => get("/notifications", { limit: 1 }), [], aboutNotifications);
  const count = data?.meta.unread;
  const label = count ? t("shell.unread", { count }) : t("page.notifications");
  return html`
    <${Link} to="/notifications" class="button quiet bare bell" aria-label=${label} title=${label}
      aria-current=${current ? "page" : undefined}>
      <${Icon} name="bell" />
      ${count > 0 && html`<span class="count">${count > MOST_COUNTED ? `${MOST_COUNTED}+` : count}</span>`}
    <//>`;
}
