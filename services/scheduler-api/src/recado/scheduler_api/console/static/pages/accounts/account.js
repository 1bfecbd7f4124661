// One account, and what can be done to it.

import { api } from "../../core/api.js";
import { explainCause } from "../../core/explain.js";
import { html } from "../../core/preact.js";
import { listOf, t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { ConnectionBadge } from "../../ui/connection.js";
import { confirm, openDialog } from "../../ui/dialog.js";
import { Pairs } from "../../ui/facts.js";
import { toast } from "../../ui/toasts.js";
import { findAccount, routeOf } from "./accounts.js";
import { MoveDialog } from "./forms.js";
import { PairButton } from "./pairing.js";
import { MembersDialog, TransferDialog } from "./people.js";

function askToUnbind(account) {
  confirm({
    title: t("accounts.unbind.title", { account: account.id }),
    text: t("accounts.unbind.text"),
    verb: t("accounts.unbind"),
    change: {
      send: () => api("DELETE", routeOf(account)),
      findOut: async () => !(await findAccount(account.id)) && account,
      done: () => toast(t("accounts.unbound", { account: account.id })),
    },
  });
}

export function Account({ account }) {
  const { id, gateway, instance, ownerUserId, memberUserIds, connection, connectionCause, pauseReason } = account;
  const why = explainCause(connectionCause) + (pauseReason ? `${t(`hold.${pauseReason}.title`)}.` : "");
  const facts = [
    [t("accounts.gateway"), gateway],
    [t("accounts.instance"), instance],
    [t("accounts.owner"), ownerUserId],
    [t("accounts.members"), listOf(memberUserIds)],
  ];
  return html`
    <li class="entry">
      <div class="to"><h2>${id}</h2><${ConnectionBadge} state=${connection} /></div>
      ${why && html`<p class="why warn">${why}</p>`}
      <div class="campaign-foot">
        <${Pairs} look="counts" of=${facts} />
        <div class="actions">
          ${connection !== "open" && html`<${PairButton} look="small" account=${account} />`}
          <${Button} look="small" icon="edit" onClick=${() => openDialog(MoveDialog, { account })}>${t("accounts.move")}<//>
          <${Button} look="small" icon="plus" onClick=${() => openDialog(MembersDialog, { account })}>${t("accounts.members")}<//>
          <${Button} look="small" icon="leave" onClick=${() => openDialog(TransferDialog, { account })}>${t("accounts.transfer")}<//>
          <${Button} look="small" icon="trash" onClick=${() => askToUnbind(account)}>${t("accounts.unbind")}<//>
        </div>
      </div>
    </li>`;
}
