// A row for a message from core/messages.js, with what can be done to either kind.

import { api, getFile } from "../core/api.js";
import { readIf } from "../core/changes.js";
import { explainState } from "../core/explain.js";
import { showRecord } from "../core/live.js";
import { isWaiting } from "../core/messages.js";
import { html } from "../core/preact.js";
import { can } from "../core/session.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { announceOutcome } from "./announcements.js";
import { ActionButton, Button, DownloadButton } from "./button.js";
import { confirm, openDialog } from "./dialog.js";
import { describeAfter, describeRepeats } from "./facts.js";
import { History } from "./history.js";
import { Badge } from "./page.js";
import { toast } from "./toasts.js";

// A text may have 65,536 characters, and a row shows two lines of it.
const EXCERPT_CHARACTERS = 400;
const TONES = { processing: "info", paused: "warn", unconfirmed: "warn", failed: "bad", sent: "good", delivered: "good", read: "good", replied: "good" };

export const Excerpt = ({ text }) => text && html`<p class="text" dir="auto">${text.slice(0, EXCERPT_CHARACTERS)}</p>`;

/** A file's name, which downloads it where the API has it. */
export function FileTag({ file }) {
  if (!file?.route) return file?.name && html`<span class="tag">${file.name}</span>`;
  const name = file.name ?? t(`content.${file.type}`);
  return html`<${DownloadButton} look="small file" read=${() => getFile(file.route)} name=${name}>${name}<//>`;
}

export function shownStatus({ status, unconfirmed, deliveredAt, readAt, repliedAt }) {
  if (status === "failed" && unconfirmed) return "unconfirmed";
  if (status === "sent" && repliedAt) return "replied";
  if (status === "sent" && (readAt || deliveredAt)) return readAt ? "read" : "delivered";
  return status;
}

function When({ message, seconds }) {
  const { clock } = useWorkspace();
  const { at, status, willExpire, isEstimate, blockedBy } = message;
  if (willExpire) return t("when.tooLate");
  if (!at) return t("time.far");
  const whileWaiting = blockedBy === "previous" ? "earliest" : isEstimate ? "expected" : "due";
  const label = isWaiting(message) ? whileWaiting : { sent: "sent", processing: "due" }[status] ?? "wasDue";
  return html`
    <span>${t(`when.${label}`)} </span>
    <time datetime=${at}><strong>${clock.time(at, { seconds })}</strong> <span>${clock.day(at)}</span></time>`;
}

/** `children` are the buttons for a message that still waits, `first` goes before them, and `more` is further facts for its details. */
export function MessageRow({ message, to, tags, more, seconds = false, first, children }) {
  const { clock } = useWorkspace();
  const { text, file, erased, after, recurrence, cancelOnReply, expiresAt, willExpire, isTemplate, template, fallbackUsed } = message;
  const status = shownStatus(message);
  const why = explainState(message);
  const notes = [
    ...tags,
    isTemplate && (template ? t("template.named", template) : t("content.template")),
    fallbackUsed && t("template.fallbackUsed"),
    after && describeAfter(after),
    recurrence && describeRepeats(recurrence, clock),
    cancelOnReply && t("message.followUp"),
    expiresAt && isWaiting(message) && t("message.expires", { time: clock.moment(expiresAt) }),
  ];
  return html`
    <li class="message">
      <p class="when"><${When} message=${message} seconds=${seconds} /></p>
      <div class="what">
        <p class="to">
          <strong>${to}</strong>${notes.map((note) => note && html`<span class="tag">${note}</span>`)}
          ${!erased && html`<${FileTag} file=${file} />`}
        </p>
        ${erased ? html`<p class="text erased">${t("erased.message")}</p>` : html`<${Excerpt} text=${text} />`}
        ${why && html`<p class="why ${willExpire ? "warn" : TONES[status] ?? ""}">${why}</p>`}
      </div>
      <div class="state"><${Badge} tone=${TONES[status]}>${t(`status.${status}`)}<//></div>
      <div class="actions">
        ${first}
        ${isWaiting(message) && !erased && children}
        ${message.status === "failed" && !erased && message.retryRoute && can("MESSAGE_CREATE") && html`<${Retry} message=${message} />`}
        <${Button} look="quiet" icon="history" label=${t("history.title")} onClick=${() => openDialog(History, { message, more })} />
      </div>
    </li>`;
}

function Retry({ message }) {
  const change = {
    send: (key) => api("POST", message.retryRoute, { key }),
    done(record) {
      showRecord(record);
      announceOutcome(message.shapeOf(record), t("retry.done"));
    },
  };
  const button = { look: "quiet", icon: "send", label: t("retry.verb") };
  if (!message.unconfirmed) return html`<${ActionButton} ...${button} change=${change} />`;
  const question = { title: t("retry.unconfirmed.title"), text: t("retry.unconfirmed.text"), verb: t("retry.anyway") };
  return html`<${Button} ...${button} onClick=${() => confirm({ ...question, change, children: html`<${Quote} message=${message} />` })} />`;
}

export function Quote({ message }) {
  return html`<div class="bubble"><p class="when"><${When} message=${message} /></p><${Excerpt} text=${message.text || message.file?.name} /></div>`;
}

/** `title` is the question that it asks first. */
export function CancelButton({ message, icon, label, title }) {
  // The occurrence may leave while the question is open, and the user still means the series.
  const series = Boolean(message.recurrence) || null;
  const change = {
    send: () => message.cancel({ series }),
    findOut: series ? async () => !(await message.seriesGoesOn()) && message.read() : readIf(message.read, ({ status }) => status === "cancelled"),
    done(record) {
      showRecord(record);
      if (record.status !== "cancelled") toast(t("cancel.onlyRepeats"), "warn");
      else toast(series ? t("cancel.seriesDone") : t("cancel.done"));
    },
  };
  const question = { title, text: series ? t("cancel.series") : t("cancel.text"), verb: label, ofAccount: Boolean(message.accountId) };
  const ask = () => confirm({ ...question, change, children: html`<${Quote} message=${message} />` });
  return can("MESSAGE_DELETE") && html`<${Button} look="quiet" icon=${icon} label=${label} onClick=${ask} />`;
}
