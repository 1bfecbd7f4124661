import { api, path } from "../../core/api.js";
import { readIf } from "../../core/changes.js";
import { aboutScheduled, useLive } from "../../core/live.js";
import { upload } from "../../core/media.js";
import { isSameTime, isWaiting, ofScheduled } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Dialog } from "../../ui/dialog.js";
import { TextArea } from "../../ui/fields.js";
import { MediaDrop } from "../../ui/file-drop.js";
import { changedFrom, Form, useForm } from "../../ui/form.js";
import { Notice } from "../../ui/notice.js";
import { ExpiryField, WhenField } from "../../ui/options.js";
import { useDone } from "./done.js";
import { useTicketCheck } from "./ticket-check.js";

/** An unchanged time is left out: it may be in the past, and it would take the message out of its sequence. */
function changesOf({ body, scheduledAt, expiresAt }, clock) {
  return {
    body,
    scheduledAt: clock.read(scheduledAt ?? "", "scheduledAt") ?? undefined,
    expiresAt: expiresAt === undefined ? undefined : clock.read(expiresAt, "expiresAt"),
  };
}

EditDialog.draftName = "scheduled.edit";
export function EditDialog({ record: opened, close }) {
  const { clock } = useWorkspace();
  const { readEditable } = ofScheduled(opened);
  const record = useLive(readEditable, [], aboutScheduled).data ?? opened;
  const done = useDone(close, "scheduled.saved");
  const hasNoTime = record.blockedBy === "previous";
  const base = {
    body: record.body ?? "",
    scheduledAt: hasNoTime ? "" : clock.write(record.scheduledAt),
    expiresAt: clock.write(record.expiresAt),
    file: record.mediaId ? { name: record.fileName ?? t("content.file") } : null,
  };
  const form = useForm(base, (values) => {
    const { file, ...typed } = changedFrom(base, values);
    const { body, ...times } = changesOf(typed, clock);
    // After a reload the upload's id is not known, so a new file is told by its name.
    const hasFile = ({ mediaId, fileName }) => (file ? fileName === file.name && mediaId !== opened.mediaId : file === undefined || !mediaId);
    const hasTimes = (found) => Object.entries(times).every(([name, time]) => time === undefined || isSameTime(found[name], time));
    return {
      async send() {
        const mediaId = file && (await upload(file, "mediaId"));
        return api("PATCH", path`/scheduled-messages/update/${record._id}`, { body: { body, ...times, mediaId } });
      },
      findOut: readIf(readEditable, (found) => (body === undefined || found.body === body) && hasTimes(found) && hasFile(found)),
      done,
    };
  });
  const { values, bind } = form;
  const { warning } = useTicketCheck(record.ticketId);
  const notices = isWaiting(record)
    ? [record._id !== opened._id && t("scheduled.edit.next"), record.recurrence && t("scheduled.edit.series"), record.after && t("followUp.edit"), warning]
    : [!form.error && t("error.notPending")];
  return html`
    <${Dialog} title=${t("scheduled.edit")}>
      <${Form} form=${form} verb=${t("action.save")} instead=${!Object.keys(changedFrom(base, values)).length && close}>
        ${notices.map((text) => text && html`<${Notice}>${text}<//>`)}
        <${TextArea} label=${t("form.message")} required=${Boolean(base.body) || !values.file} data-first ...${bind("body")} />
        <${MediaDrop} label=${t("file.attach")} ...${bind("file", "mediaId")} />
        <${WhenField} required=${!hasNoTime} ...${bind("scheduledAt")} />
        <${ExpiryField} ...${bind("expiresAt")} />
      <//>
    <//>`;
}
