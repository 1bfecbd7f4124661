import { api, path } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { Dialog } from "../../ui/dialog.js";
import { Choice, Input, More, optionsOf, Switch, TextArea, TimeInput } from "../../ui/fields.js";
import { Form, useFields } from "../../ui/form.js";
import { ExpiryField, NO_OPTIONS, recurrenceOf, RepeatFields, ReplySwitch } from "../../ui/options.js";
import { toast } from "../../ui/toasts.js";
import { PickTicketButton } from "./tickets.js";

const HOUR_MS = 3_600_000;

function WhenField(field) {
  const { clock } = useWorkspace();
  return html`
    <div>
      <${TimeInput} label=${t("scheduled.when")} required ...${field} />
      <div class="shortcuts">
        <${Button} look="small" onClick=${() => field.set(clock.wall(Date.now() + HOUR_MS))}>${t("scheduled.inAnHour")}<//>
        <${Button} look="small" onClick=${() => field.set(`${clock.dateIn(1)}T09:00`)}>${t("scheduled.tomorrow")}<//>
        <${Button} look="small" onClick=${() => field.set(`${clock.dateIn(7)}T09:00`)}>${t("scheduled.inAWeek")}<//>
      </div>
    </div>`;
}

export function ScheduleDialog({ ticket = "", close }) {
  const { clock, settings } = useWorkspace();
  const [values, bind] = useFields({ ...NO_OPTIONS, ticket, type: "chat", body: "", when: "", signature: true });
  async function submit(key) {
    const body = {
      ticketId: values.ticket.trim(),
      messageType: values.type,
      body: values.body,
      scheduledAt: clock.forApi(values.when),
      signature: values.signature,
      cancelOnReply: values.cancelOnReply,
      expiresAt: clock.forApi(values.expires),
      recurrence: recurrenceOf(values),
    };
    const record = await api("POST", "/scheduled-messages/create", { body, key });
    close();
    toast(t("scheduled.done", { time: clock.moment(record.scheduledAt) }));
  }
  return html`
    <${Dialog} title=${t("scheduled.new")} close=${close}>
      <${Form} submit=${submit} verb=${t("scheduled.verb")}>
        <${Input} label=${t("ticket.label")} required maxlength="128" data-first=${ticket ? undefined : true} ...${bind("ticket")}
          beside=${html`<${PickTicketButton} pick=${bind("ticket").set} />`} />
        ${settings.scheduledMessages.allowNotes && html`
          <${Choice} label=${t("form.type")} options=${optionsOf("messageType", ["chat", "note"])} ...${bind("type")} />`}
        <${TextArea} label=${t("form.message")} required data-first ...${bind("body")} />
        <${WhenField} ...${bind("when")} />
        <${More}>
          ${values.type === "chat" && html`<${Switch} label=${t("scheduled.sign")} ...${bind("signature")} />`}
          <${ReplySwitch} ...${bind("cancelOnReply")} />
          <${RepeatFields} bind=${bind} />
          <${ExpiryField} ...${bind("expires")} />
        <//>
      <//>
    <//>`;
}

export function EditDialog({ record, close }) {
  const { clock } = useWorkspace();
  const before = { body: record.body, when: clock.wall(record.scheduledAt) };
  const [values, bind] = useFields(before);
  async function submit() {
    // An untouched time is left out: on a held message it is in the past, and would be refused.
    const body = {
      ...(values.body !== before.body && { body: values.body }),
      ...(values.when !== before.when && { scheduledAt: clock.forApi(values.when) }),
    };
    if (Object.keys(body).length) await api("PATCH", path`/scheduled-messages/update/${record._id}`, { body });
    close();
    toast(t("form.saved"));
  }
  return html`
    <${Dialog} title=${t("scheduled.edit")} close=${close}>
      <${Form} submit=${submit} verb=${t("action.save")}>
        <${TextArea} label=${t("form.message")} required data-first ...${bind("body")} />
        <${WhenField} ...${bind("when")} />
      <//>
    <//>`;
}
