import { api, path } from "../../core/api.js";
import { readIf } from "../../core/changes.js";
import { aboutScheduled, showRecord, useLive, useSettled } from "../../core/live.js";
import { isWaiting, ofScheduled } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { templateOf } from "../../core/templates.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { announceOutcome } from "../../ui/announcements.js";
import { Dialog } from "../../ui/dialog.js";
import { Choice, Input, More, optionsOf, Shortcuts, Switch, TextArea } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { Notice } from "../../ui/notice.js";
import { ExpiryField, NO_REPEATS, recurrenceOf, RepeatFields, ReplySwitch } from "../../ui/options.js";
import { FallbackPicker } from "../../ui/template-picker.js";
import { TimeInput } from "../../ui/time-input.js";
import { checkTicket, useTicketCheck, warningOf } from "./ticket-check.js";
import { PickTicketButton } from "./tickets.js";

const MINUTE_MS = 60_000;
const BLANK = { ...NO_REPEATS, messageType: "chat", body: "", scheduledAt: "", signature: true, cancelOnReply: false, expiresAt: "" };

function WhenField(field) {
  const { clock } = useWorkspace();
  const shortcuts = [
    [t("scheduled.inAnHour"), () => clock.write((Math.floor(Date.now() / MINUTE_MS) + 60) * MINUTE_MS)],
    [t("scheduled.tomorrow"), () => clock.writeDayAhead(1, 9)],
    [t("scheduled.inAWeek"), () => clock.writeDayAhead(7, 9)],
  ];
  return html`<div><${TimeInput} label=${t("scheduled.when")} required ...${field} /><${Shortcuts} options=${shortcuts} set=${field.set} /></div>`;
}

/** Returns the `done` of a form that makes or changes a scheduled message. */
function useDone(close, wordsKey) {
  const { clock, settings } = useWorkspace();
  return async (record) => {
    close();
    showRecord(record);
    // The ticket may have been resolved since the form last asked.
    const warning = warningOf(await checkTicket(record.ticketId).catch(() => null), settings.scheduledMessages);
    const good = t(wordsKey, { id: record.ticketId, time: clock.moment(record.scheduledAt), zone: clock.zoneName });
    announceOutcome(ofScheduled(record), good, warning || undefined);
  };
}

ScheduleDialog.draftName = "scheduled.new";
export function ScheduleDialog({ ticket = "", close }) {
  const { clock, settings } = useWorkspace();
  const done = useDone(close, "scheduled.done");
  const form = useForm({ ...BLANK, ticketId: ticket }, (values) => {
    const body = {
      ticketId: values.ticketId.trim(),
      messageType: values.messageType,
      body: values.body,
      scheduledAt: clock.read(values.scheduledAt, "scheduledAt"),
      signature: values.signature,
      cancelOnReply: values.cancelOnReply,
      expiresAt: clock.read(values.expiresAt, "expiresAt"),
      recurrence: recurrenceOf(values),
      fallbackTemplate: values.messageType === "chat" ? templateOf(values.fallbackTemplate) : undefined,
    };
    return { send: (key) => api("POST", "/scheduled-messages/create", { body, key }), done };
  });
  const { values, bind } = form;
  const ticketField = bind("ticketId");
  const ticketId = useSettled(values.ticketId.trim());
  const check = useTicketCheck(ticketId);
  return html`
    <${Dialog} title=${t("scheduled.new")}>
      <${Form} form=${form} verb=${t("scheduled.verb")}>
        <${Input} label=${t("ticket.label")} required maxlength="128" data-first=${ticket ? undefined : true} ...${ticketField}
          fault=${ticketField.fault || check.fault} beside=${html`<${PickTicketButton} pick=${ticketField.set} />`} />
        ${check.warning && html`<${Notice} role="alert">${check.warning}<//>`}
        ${(settings.scheduledMessages.allowNotes || values.messageType === "note") && html`
          <${Choice} label=${t("form.type")} options=${optionsOf("messageType", ["chat", "note"])} ...${bind("messageType")} />`}
        <${TextArea} label=${t("form.message")} required data-first ...${bind("body")} />
        <${WhenField} ...${bind("scheduledAt")} />
        ${values.messageType === "chat" && html`<${FallbackPicker} form=${form} name="fallbackTemplate" query=${ticketId && { ticket_id: ticketId }} />`}
        <${More}>
          ${values.messageType === "chat" && html`<${Switch} label=${t("scheduled.sign")} ...${bind("signature")} />`}
          <${ReplySwitch} ...${bind("cancelOnReply")} />
          <${RepeatFields} bind=${bind} />
          <${ExpiryField} ...${bind("expiresAt")} />
        <//>
      <//>
    <//>`;
}

EditDialog.draftName = "scheduled.edit";
export function EditDialog({ record: opened, close }) {
  const { clock } = useWorkspace();
  const { readEditable } = ofScheduled(opened);
  const record = useLive(readEditable, [], aboutScheduled).data ?? opened;
  const done = useDone(close, "scheduled.saved");
  const base = { body: record.body ?? "", scheduledAt: clock.write(record.scheduledAt), expiresAt: clock.write(record.expiresAt) };
  const form = useForm(base, (values, touched) => {
    // An untouched time is left out: on a held message it is in the past, and would be refused.
    const changes = touched.map((name) => [name, name === "body" ? values.body : clock.read(values[name], name)]);
    const stored = (found, name) => (name === "body" ? found.body : found[name] && new Date(found[name]).toISOString());
    return {
      send: () => api("PATCH", path`/scheduled-messages/update/${record._id}`, { body: Object.fromEntries(changes) }),
      findOut: readIf(readEditable, (found) => changes.every(([name, value]) => stored(found, name) === value)),
      done,
    };
  });
  const { warning } = useTicketCheck(record.ticketId);
  const notices = isWaiting(record)
    ? [record._id !== opened._id && t("scheduled.edit.next"), record.recurrence && t("scheduled.edit.series"), warning]
    : [!form.error && t("error.notPending")];
  return html`
    <${Dialog} title=${t("scheduled.edit")}>
      <${Form} form=${form} verb=${t("action.save")} instead=${!form.isTouched && close}>
        ${notices.map((text) => text && html`<${Notice}>${text}<//>`)}
        <${TextArea} label=${t("form.message")} required data-first ...${form.bind("body")} />
        <${WhenField} ...${form.bind("scheduledAt")} />
        <${ExpiryField} ...${form.bind("expiresAt")} />
      <//>
    <//>`;
}
