import { api } from "../../core/api.js";
import { useSettled } from "../../core/live.js";
import { upload } from "../../core/media.js";
import { html } from "../../core/preact.js";
import { templateOf } from "../../core/templates.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Dialog } from "../../ui/dialog.js";
import { Choice, Input, More, optionsOf, Switch, TextArea } from "../../ui/fields.js";
import { MediaDrop } from "../../ui/file-drop.js";
import { afterOf, FollowUpFields, NO_WAIT } from "../../ui/follow-up.js";
import { Form, useForm } from "../../ui/form.js";
import { LabelFields, labelsOf, NO_LABELS } from "../../ui/labels.js";
import { Notice } from "../../ui/notice.js";
import { ExpiryField, NO_REPEATS, recurrenceOf, RepeatFields, ReplySwitch, WhenField } from "../../ui/options.js";
import { FallbackPicker } from "../../ui/template-picker.js";
import { useDone } from "./done.js";
import { useTicketCheck } from "./ticket-check.js";
import { PickTicketButton } from "./tickets.js";

const CONTENT = { messageType: "chat", body: "", file: null };
const OPTIONS = { ...NO_REPEATS, ...NO_WAIT, ...NO_LABELS, scheduledAt: "", signature: true, cancelOnReply: false, expiresAt: "" };

ScheduleDialog.draftName = "scheduled.new";
export function ScheduleDialog({ ticket = "", parentId = "", previous, close }) {
  const { clock, settings } = useWorkspace();
  const done = useDone(close, "scheduled.done");
  const form = useForm({ ...CONTENT, ...OPTIONS, ticketId: ticket, parentId }, (values) => {
    const body = {
      ticketId: values.ticketId.trim(),
      messageType: values.messageType,
      body: values.body,
      scheduledAt: clock.read(values.scheduledAt, "scheduledAt"),
      after: afterOf(previous, values),
      parentId: values.parentId.trim() || undefined,
      signature: values.signature,
      cancelOnReply: values.cancelOnReply,
      expiresAt: clock.read(values.expiresAt, "expiresAt"),
      recurrence: recurrenceOf(values, clock),
      fallbackTemplate: values.messageType === "chat" ? templateOf(values.fallbackTemplate) : undefined,
      ...labelsOf(values),
    };
    async function send(key) {
      const mediaId = values.file ? await upload(values.file, "mediaId") : undefined;
      return api("POST", "/scheduled-messages/create", { body: { ...body, mediaId }, key });
    }
    return { send, done };
  });
  const { values, bind } = form;
  const ticketField = bind("ticketId");
  const ticketId = useSettled(values.ticketId.trim());
  const check = useTicketCheck(ticketId);
  return html`
    <${Dialog} title=${previous ? t("followUp.title") : t("scheduled.new")}>
      <${Form} form=${form} verb=${t("scheduled.verb")}>
        <${Input} label=${t("ticket.label")} required maxlength="128" data-first=${ticket ? undefined : true} ...${ticketField}
          fault=${ticketField.fault || check.fault} beside=${html`<${PickTicketButton} pick=${ticketField.set} />`} />
        ${check.warning && html`<${Notice} role="alert">${check.warning}<//>`}
        ${(settings.scheduledMessages.allowNotes || values.messageType === "note") && html`
          <${Choice} label=${t("form.type")} options=${optionsOf("messageType", ["chat", "note"])} ...${bind("messageType")} />`}
        <${TextArea} label=${t("form.message")} required=${!values.file} data-first ...${bind("body")} />
        ${previous
          ? html`<${FollowUpFields} previous=${previous} bind=${bind} reply="cancelOnReply" />`
          : html`<${WhenField} required ...${bind("scheduledAt")} />`}
        <${MediaDrop} label=${t("file.attach")} ...${bind("file", "mediaId")} />
        ${values.messageType === "chat" && html`<${FallbackPicker} form=${form} name="fallbackTemplate" query=${ticketId && { ticket_id: ticketId }} />`}
        <${More} open=${Boolean(parentId) || undefined}>
          ${values.messageType === "chat" && html`<${Switch} label=${t("scheduled.sign")} ...${bind("signature")} />`}
          ${!previous && html`<${ReplySwitch} ...${bind("cancelOnReply")} /><${RepeatFields} bind=${bind} />`}
          <${ExpiryField} ...${bind("expiresAt")} />
          <${Input} label=${t("scheduled.parent")} hint=${t("scheduled.parent.hint")} maxlength="128" ...${bind("parentId")} />
          <${LabelFields} bind=${bind} />
        <//>
      <//>
    <//>`;
}
