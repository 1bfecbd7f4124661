// A message's whole text, its options, and its events as a timeline.

import { get } from "../core/api.js";
import { explainCancel, explainFailure } from "../core/explain.js";
import { aboutHolds, useLive } from "../core/live.js";
import { html } from "../core/preact.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { Dialog } from "./dialog.js";
import { Facts } from "./facts.js";
import { Loaded } from "./states.js";

const TONES = {
  MessageSent: "good",
  MessageDelivered: "good",
  MessageRead: "good",
  MessageReplied: "good",
  TicketMessageCreated: "good",
  MessageHeld: "warn",
  SendUnconfirmed: "warn",
  SendFailed: "bad",
};

function particulars({ type, data }, { isOthers }, clock) {
  const at = (key, time) => time && t(key, { time: clock.moment(time) });
  switch (type) {
    case "MessageScheduled":
    case "MessageRescheduled":
      return [at(data.awaitsPrevious ? "history.earliest" : "history.due", data.scheduledAt)];
    case "MessageEdited":
      return [
        (data.body || data.media) && t("history.newContent"),
        at("history.due", data.scheduledAt),
        data.expiryRemoved ? t("history.noExpiry") : at("message.expires", data.expiresAt),
      ];
    case "MessageCancelled":
    case "CancelRequested":
      return [explainCancel(data.reason, isOthers), data.cancelledBy && t("history.cancelledBy", { user: data.cancelledBy })];
    case "MessageHeld":
      return [t(`block.${data.reason}`)];
    case "MessageDeferred":
      return [(data.reason ?? "retry") === "retry" ? at("history.next", data.until) : t(`block.${data.reason}`)];
    case "SendStarted":
      return [data.usesFallback && t("template.fallbackUsed.text")];
    case "SendFailed":
      return [explainFailure(data.errorCode), at("history.next", data.retryAt)];
    case "SendUnconfirmed":
      return [explainFailure("unknown_outcome")];
    default:
      return [];
  }
}

/** The facts that are one message's own, which a campaign's other rows do not share. */
function ownFacts({ reference, metadata, deliveredAt, readAt, repliedAt }, clock) {
  const moment = (at) => at && clock.moment(at, { seconds: true });
  return [
    [t("message.reference"), reference],
    [t("message.metadata"), metadata && html`<pre>${JSON.stringify(metadata, null, 2)}</pre>`],
    [t("status.delivered"), moment(deliveredAt)],
    [t("status.read"), moment(readAt)],
    [t("status.replied"), moment(repliedAt)],
  ];
}

export function History({ message, more = [] }) {
  const { id, text, erased, historyRoute } = message;
  const { clock } = useWorkspace();
  const staleOn = (frame) => aboutHolds(frame) || (frame.data.item?._id ?? frame.data.id) === id;
  const history = useLive(() => get(historyRoute), [historyRoute], staleOn);
  return html`
    <${Dialog} title=${t("history.title")}>
      <div class="fields" tabindex="0" role="group" aria-label=${t("history.title")}>
        ${text && html`<p class="bubble" dir="auto">${text}</p>`}
        ${erased && html`<p class="erased">${t("erased.details")}</p>`}
        <${Facts} of=${message} more=${[...more, ...ownFacts(message, clock)]} />
        <${Loaded} from=${history}>${({ results }) => html`
          <ol class="timeline">
            ${results.map((entry) => html`
              <li key=${entry.id} class=${TONES[entry.type]}>
                <strong>${t(`event.${entry.type}`)}</strong>
                <time datetime=${entry.time}>${clock.moment(entry.time, { seconds: true })}</time>
                <p>${particulars(entry, message, clock).filter(Boolean).join(" ")}</p>
              </li>`)}
          </ol>`}
        <//>
      </div>
    <//>`;
}
