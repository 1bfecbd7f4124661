// Shows again what a form can set.

import { getFile } from "../core/api.js";
import { describeDelay } from "../core/delays.js";
import { explainError } from "../core/explain.js";
import { html, useEffect, useState } from "../core/preact.js";
import { nameOfTemplate } from "../core/templates.js";
import { listOf, phone, t, weekdayName } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { DownloadButton } from "./button.js";

export function describeRepeats({ every, interval, weekdays, until, count }, clock) {
  return [
    interval > 1 ? t(`everyFew.${every}`, { count: interval }) : t(`every.${every}`),
    weekdays && listOf(weekdays.map(weekdayName)),
    count && t("repeats.count", { count }),
    until && t("repeats.until", { time: clock.moment(until) }),
  ].filter(Boolean).join(", ");
}

export const describeAfter = ({ seconds }) => t("followUp.after", { delay: describeDelay(seconds) });

/** Takes any part of a message from core/messages.js, and `more` as `[label, value]` pairs. */
export function Facts({ of: message, more = [] }) {
  const { clock } = useWorkspace();
  const { number, ticketId, accountId, messageType, signature, kind, file, sendAt, expiresAt, recurrence, cancelOnReply, erased } = message;
  const { template, fallbackTemplate, fallbackUsed, after, parentId } = message;
  const facts = [
    [t("form.number"), number && phone(number)],
    [t("ticket.label"), ticketId],
    [t("shell.account"), accountId],
    [t("form.type"), messageType && t(`messageType.${messageType}`)],
    [t("scheduled.sign"), messageType === "chat" && (signature ? t("yes") : t("no"))],
    [t("form.kind"), kind && t(`kind.${kind}`)],
    [file && t(`content.${file.type}`), file && (erased ? t("erased") : html`<${Attachment} ...${file} />`)],
    [t("form.template"), template && html`<${FilledTemplate} ...${template} />`],
    [t("template.fallback"), fallbackTemplate && html`<${FilledTemplate} ...${fallbackTemplate} />`],
    [t("template.window"), fallbackUsed && t("template.fallbackUsed.text")],
    [t("form.sendAt"), sendAt && clock.inFull(sendAt)],
    [t("followUp.title"), after && describeAfter(after)],
    [t("scheduled.parent"), parentId],
    [t("form.expires"), expiresAt && clock.inFull(expiresAt)],
    [t("form.repeat"), recurrence && describeRepeats(recurrence, clock)],
    [t("form.cancelOnReply"), cancelOnReply && t("yes")],
    ...more,
  ];
  return html`<${Pairs} of=${facts} />`;
}

/** Lists the `[label, value]` pairs that have a value. */
export function Pairs({ of: pairs, look = "facts" }) {
  return html`<dl class=${look}>${pairs.map(([label, value]) => value && html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
}

function FilledTemplate({ header, parameters, buttons, ...template }) {
  const values = [header, ...Object.values(parameters ?? []), ...(buttons ?? [])].filter(Boolean);
  return html`<p>${nameOfTemplate(template)}</p>${values.length > 0 && html`<p class="hint">${listOf(values.map((name) => t("quoted", { name })))}</p>`}`;
}

/** The file is at `route` in the API, or is the `content` in hand, or is only known by its `url`. */
function Attachment({ type, name, url, route, content }) {
  const [{ address, error }, setLoaded] = useState({});
  const read = async () => content ?? getFile(route);
  useEffect(() => {
    if (!["image", "audio"].includes(type) || !(route || content)) return undefined;
    const made = read().then((file) => URL.createObjectURL(file));
    made.then((address) => setLoaded({ address }), (error) => setLoaded({ error }));
    return () => made.then(URL.revokeObjectURL, () => {});
  }, [route, content]);
  // WhatsApp can play or show some files that the browser cannot.
  const hide = () => setLoaded({});
  return html`
    ${name && html`<p>${name}</p>`}
    ${!(name || url || route || content) && t("yes")}
    ${url && html`<p>${url}</p>`}
    ${address && type === "image" && html`<img src=${address} alt=${name ?? t("content.image")} onError=${hide} />`}
    ${address && type === "audio" && html`<audio src=${address} controls onError=${hide} />`}
    ${error && html`<p class="hint">${error.code === "notFound" ? t("file.gone") : explainError(error)}</p>`}
    ${route && !error && html`<${DownloadButton} read=${read} name=${name ?? t(`content.${type}`)}>${t("file.download")}<//>`}`;
}
