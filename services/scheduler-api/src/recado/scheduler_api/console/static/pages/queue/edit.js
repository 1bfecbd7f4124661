import { api, ApiError, get, path } from "../../core/api.js";
import { aboutAccount, showRecord, useLive } from "../../core/live.js";
import { isSameTime, isWaiting, ofJob } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { contactOf, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { announceOutcome } from "../../ui/announcements.js";
import { Dialog } from "../../ui/dialog.js";
import { Shortcuts, TextArea } from "../../ui/fields.js";
import { changedFrom, Form, useForm } from "../../ui/form.js";
import { Notice } from "../../ui/notice.js";
import { ExpiryField, SendAtField } from "../../ui/options.js";

// The API sends at once what is given a past time, but one older than this is a slip, and not "Now".
const STILL_NOW_MS = 900_000;

/** A job's record has only an estimate, so it is its history that shows a new time. */
async function wasMovedTo(sendAt, historyRoute) {
  const edit = (await get(historyRoute)).results.findLast(({ type, data }) => type === "MessageEdited" && data.scheduledAt);
  if (!edit) return false;
  // A time that had passed is stored as the moment when the job became due.
  const hadPassed = (at) => Date.parse(at) <= Date.parse(edit.time);
  return isSameTime(edit.data.scheduledAt, sendAt) || (hadPassed(sendAt) && hadPassed(edit.data.scheduledAt));
}

async function findEdited({ read, historyRoute }, { message, send_at: sendAt, expires_at: expiresAt }) {
  const job = await read();
  const hasFields = (message === undefined || job.message === message) && (expiresAt === undefined || isSameTime(job.expires_at, expiresAt));
  return hasFields && (!sendAt || (await wasMovedTo(sendAt, historyRoute))) && job;
}

EditJobDialog.draftName = "queue.edit";
export function EditJobDialog({ job: opened, close }) {
  const { clock } = useWorkspace();
  const job = useLive(ofJob(opened).read, [], aboutAccount(opened.account_id)).data ?? opened;
  const base = { message: job.message ?? "", send_at: "", expires_at: clock.write(job.expires_at) };
  const form = useForm(base, (values) => {
    const { message, expires_at: expiresAt } = changedFrom(base, values);
    const body = {
      message,
      send_at: clock.read(values.send_at, "send_at") ?? undefined,
      expires_at: expiresAt === undefined ? undefined : clock.read(expiresAt, "expires_at"),
    };
    return {
      async send() {
        if (Date.parse(body.send_at) < Date.now() - STILL_NOW_MS) throw new ApiError("dateInPast", { statusCode: 400, params: { field: "send_at" } });
        return api("PATCH", path`/whatsapp/queue/${job.id}`, { body });
      },
      findOut: () => findEdited(ofJob(job), body),
      done(record) {
        close();
        showRecord(record);
        announceOutcome(ofJob(record), t("queue.edited", { number: contactOf(record) }));
      },
    };
  });
  const { values, bind } = form;
  const sendAt = bind("send_at");
  const notices = isWaiting(job)
    ? [job.recurrence && t("scheduled.edit.series"), job.after && t("followUp.edit")]
    : [!form.error && t("error.notPending")];
  return html`
    <${Dialog} title=${t("queue.edit")} ofAccount>
      <${Form} form=${form} verb=${t("action.save")} instead=${!Object.keys(changedFrom(base, values)).length && close}>
        ${notices.map((text) => text && html`<${Notice}>${text}<//>`)}
        ${["text", "media"].includes(job.type) && html`
          <${TextArea} label=${t("form.message")} required=${Boolean(base.message)} data-first ...${bind("message")} />`}
        <div>
          <${SendAtField} hint=${t("queue.edit.sendAt.hint")} data-first ...${sendAt} />
          <${Shortcuts} options=${[[t("time.now"), () => clock.write(Date.now())]]} set=${sendAt.set} />
        </div>
        <${ExpiryField} ...${bind("expires_at")} />
      <//>
    <//>`;
}
