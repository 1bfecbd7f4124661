// A message that a search has found, and how a supervisor cancels it.

import { readIf } from "../../core/changes.js";
import { explainState } from "../../core/explain.js";
import { showRecord } from "../../core/live.js";
import { ofFound } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { href, Link } from "../../core/router.js";
import { supervises } from "../../core/session.js";
import { contactOf, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { confirm } from "../../ui/dialog.js";
import { MessageRow, Quote, shownStatus } from "../../ui/message-row.js";
import { toast } from "../../ui/toasts.js";

export function Row({ record, author }) {
  const { clock } = useWorkspace();
  const { campaign_id: campaign, ticket_id: ticket, account_id: account, reference, error_message: error } = record;
  const message = ofFound(record);
  const ticketName = ticket && t("ticket.name", { id: ticket });
  // A note, and a chat outside WhatsApp, have a ticket and no number.
  const to = record.number === null && ticket ? ticketName : contactOf(record);
  const tags = [
    (supervises || message.isOthers) && t("message.by", { user: author }),
    account && t("account.named", { account }),
    to !== ticketName && ticketName,
    record.message_type === "note" && t("messageType.note"),
    campaign && html`<${Link} to=${href("/messages", { campaign })}>${t("messages.ofCampaign")}<//>`,
    message.file && t(`content.${record.type}`),
    reference && t("message.referenced", { reference }),
  ];
  const more = [
    [t("message.state"), [t(`status.${shownStatus(message)}`), explainState(message)].filter(Boolean).join(". ")],
    [t("message.error"), record.status === "failed" && error && html`<span lang="en">${error}</span>`],
    [t("message.author"), author === record.author_id ? author : `${author} (${record.author_id})`],
    [t("message.origin"), t(`origin.${record.origin}`)],
    [t("message.created"), clock.moment(record.created_at, { seconds: true })],
    [t("message.campaign"), campaign],
    [t("message.id"), record.id],
  ];
  return html`
    <${MessageRow} message=${message} to=${to} tags=${tags} more=${more}>
      ${supervises && html`<${Button} look="quiet" icon="close" label=${t("cancel.verb")} onClick=${() => askToCancel(record, to)} />`}
    <//>`;
}

function askToCancel(record, to) {
  const message = ofFound(record);
  const text = [record.series_id ? t("cancel.series") : t("cancel.text"), message.isOthers && t("messages.cancel.told")];
  confirm({
    title: t("messages.cancel.title", { to }),
    text: text.filter(Boolean).join(" "),
    verb: t("cancel.verb"),
    children: html`<${Quote} message=${message} />`,
    change: {
      send: message.cancel,
      findOut: readIf(message.read, ({ status }) => status === "cancelled"),
      done(cancelled) {
        showRecord(cancelled);
        toast(record.series_id ? t("cancel.seriesDone") : t("cancel.done"));
      },
    },
  });
}
