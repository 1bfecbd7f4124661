// A scheduled message or a job, in the one shape that `MessageRow` and `History` share.

import { api } from "../core/api.js";
import { explainState } from "../core/explain.js";
import { html } from "../core/preact.js";
import { can } from "../core/session.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { ActionButton, Button } from "./button.js";
import { confirm, openDialog } from "./dialog.js";
import { History } from "./history.js";
import { Badge } from "./page.js";
import { toast } from "./toasts.js";

// A text may have 65,536 characters, and a row shows two lines of it.
const EXCERPT_CHARACTERS = 400;
const TONES = { processing: "info", paused: "warn", unconfirmed: "warn", failed: "bad", sent: "good", delivered: "good", read: "good" };

function shownStatus({ status, unconfirmed, deliveredAt, readAt }) {
  if (status === "failed" && unconfirmed) return "unconfirmed";
  if (status === "sent" && (readAt || deliveredAt)) return readAt ? "read" : "delivered";
  return status;
}

/** `children` are the buttons for a message that still waits. */
export function MessageRow({ message, to, tags, seconds = false, children }) {
  const { clock } = useWorkspace();
  const { at, text, recurrence } = message;
  const status = shownStatus(message);
  const why = explainState(message);
  const notes = [...tags, recurrence && t("message.repeats")].filter(Boolean);
  return html`
    <li class="message">
      <p class="when">
        ${at ? html`<time datetime=${at}><strong>${clock.time(at, { seconds })}</strong> <span>${clock.day(at)}</span></time>` : t("time.far")}
      </p>
      <div class="what">
        <p class="to"><strong>${to}</strong>${notes.map((note) => html`<span class="tag">${note}</span>`)}</p>
        ${text && html`<p class="text" dir="auto">${text.slice(0, EXCERPT_CHARACTERS)}</p>`}
        ${why && html`<p class="why ${TONES[status] ?? ""}">${why}</p>`}
      </div>
      <div class="state"><${Badge} tone=${TONES[status]}>${t(`status.${status}`)}<//></div>
      <div class="actions">
        ${["pending", "paused"].includes(status) && children}
        ${message.status === "failed" && can("MESSAGE_CREATE") && html`<${Retry} ...${message} />`}
        <${Button} look="quiet" icon="history" label=${t("history.title")} onClick=${() => openDialog(History, message)} />
      </div>
    </li>`;
}

function Retry({ retryRoute, unconfirmed }) {
  const action = (key) => api("POST", retryRoute, { key }).then(() => toast(t("retry.done")));
  const button = { look: "quiet", icon: "send", label: t("retry.verb") };
  if (!unconfirmed) return html`<${ActionButton} ...${button} action=${action} />`;
  const question = { title: t("retry.unconfirmed.title"), text: t("retry.unconfirmed.text"), verb: t("retry.anyway"), action };
  return html`<${Button} ...${button} onClick=${() => confirm(question)} />`;
}
