// A new campaign, in two steps: what to send, then the dry run. Nothing starts without the second.

import { fieldOf } from "../../core/explain.js";
import { inMebibytes, MEDIA_BYTES, mediaTypeOf } from "../../core/files.js";
import { html, useLayoutEffect, useState } from "../../core/preact.js";
import { hasTemplates, templateOf } from "../../core/templates.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { Dialog } from "../../ui/dialog.js";
import { Choice, Input, More, optionsOf, Pair, Select, Shortcuts, TextArea } from "../../ui/fields.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Form, useForm } from "../../ui/form.js";
import { CountryField, ExpiryField, KindField, ReplySwitch, SendAtField } from "../../ui/options.js";
import { TemplatePicker } from "../../ui/template-picker.js";
import { toast } from "../../ui/toasts.js";
import { ListDrop, postCampaign, useListCheck } from "./list-file.js";
import { leavingIn, Report } from "./report.js";

const CONTENT = { type: "text", message: "", media: null };
const OPTIONS = { kind: "marketing", number_column: "", encoding: "", send_at: "", expires_at: "", cancel_on_reply: false };
const ENCODINGS = [["utf-8", "UTF-8"], ["windows-1252", "Windows"], ["cp850", "MS-DOS"], ["macintosh", "Macintosh"]];

/** What was filled in for the other type stays in the form, and is not sent. */
function contentOf({ type, message, media, template }) {
  return type === "template" ? { template: templateOf(template) } : { message, media, media_type: media && mediaTypeOf(media) };
}

NewCampaignDialog.draftName = "campaign.new";
export function NewCampaignDialog({ file, close }) {
  const { account, clock, settings } = useWorkspace();
  // `{fields, report}` of the dry run, and then of the start.
  const [shown, setShown] = useState();
  // An admin may change the default between the preview and the start.
  const [country] = useState(settings.defaultCountry ?? "");

  // Until a name is typed, it is that of whichever file is chosen.
  const named = (values) => ({ name: values.file?.name.replace(/\.\w+$/, "") ?? "", ...values });
  const fieldsOf = ({ type, message, media, template, ...values }) => ({
    ...named(values),
    ...contentOf({ type, message, media, template }),
    account_id: account.id,
    number_column: values.number_column.trim(),
    send_at: clock.read(values.send_at, "send_at"),
    expires_at: clock.read(values.expires_at, "expires_at"),
  });
  const form = useForm({ ...CONTENT, ...OPTIONS, file, country }, (values) => {
    const fields = fieldsOf(values);
    return { send: (key) => postCampaign(fields, { key }), cameToNothing: ({ id }) => !id, done: (report) => started(fields, report) };
  });
  const list = useListCheck(form);
  // A field that is refused at the start is on the first step.
  useLayoutEffect(() => void (fieldOf(form.error) && setShown(undefined)), [form.error]);

  async function preview() {
    const fields = fieldsOf(form.values);
    setShown({ fields, report: await postCampaign({ ...fields, dry_run: true }) });
  }
  function started(fields, report) {
    const count = leavingIn(report);
    toast(report.id ? t("campaign.started", { count, account: account.id }) : t("campaign.notStarted"), report.id ? "good" : "bad");
    if (report.rejected.length || report.warnings.length) setShown({ fields, report });
    else close();
  }

  if (shown?.report.id) {
    const done = html`
      ${shown.report.rejected.length > 0 && html`<p class="hint">${t("report.lastChance")}</p>`}
      <${Button} onClick=${close}>${t("action.done")}<//>`;
    const title = t("report.started", { name: shown.fields.name });
    return html`<${Step} title=${title} form=${form} beside=${done} step="started"><${Report} ...${shown} /><//>`;
  }
  if (shown) {
    const count = leavingIn(shown.report);
    const back = html`<${Button} icon="back" disabled=${form.isLocked} onClick=${() => setShown(undefined)}>${t("action.back")}<//>`;
    return html`
      <${Step} title=${t("report.title", { name: shown.fields.name })} form=${form}
        verb=${count > 0 && t("campaign.start", { count })} beside=${back} step="preview">
        <${Report} ...${shown} />
      <//>`;
  }
  const hint = !form.doubt && html`<p class="hint">${t("campaign.check.hint")}</p>`;
  return html`
    <${Step} title=${t("campaign.new")} form=${form} verb=${t("campaign.check")} instead=${preview} beside=${hint} step="fields">
      <${Fields} form=${form} list=${list} name=${named(form.values).name} />
    <//>`;
}

function Step({ title, step, children, ...form }) {
  return html`<${Dialog} title=${title} ofAccount size="wide"><${Form} key=${step} ...${form}>${children}<//><//>`;
}

function Fields({ form, list: { bind, busy, columns }, name }) {
  const { account } = useWorkspace();
  const { values } = form;
  const isTemplate = values.type === "template";
  const column = bind("number_column");
  return html`
    <${ListDrop} required note=${busy && t("campaign.reading")} ...${bind("file")} />
    <${Input} label=${t("campaign.name")} required maxlength="256" ...${bind("name")} value=${name} />
    ${(hasTemplates(account) || isTemplate) && html`
      <${Choice} label=${t("form.type")} options=${optionsOf("content", ["text", "template"])} ...${bind("type")} />`}
    ${hasTemplates(account) && !isTemplate && html`<p class="hint">${t("campaign.textNeedsWindow")}</p>`}
    ${isTemplate
      ? html`<${TemplatePicker} form=${form} account=${account} hint=${t("campaign.template.hint")} />`
      : html`<${TextArea} label=${t("form.message")} hint=${t("campaign.message.hint")} required=${!values.media} data-first ...${bind("message")} />`}
    <${Pair}><${KindField} ...${bind("kind")} /><${CountryField} none=${t("campaign.usualCountry")} ...${bind("country")} /><//>
    <${More}>
      <div>
        <${Input} label=${t("campaign.column")} hint=${t("campaign.column.hint")} ...${column} />
        <${Shortcuts} options=${columns.map((heading) => [heading, () => heading])} set=${column.set} />
      </div>
      <${Select} label=${t("campaign.encoding")} hint=${t("campaign.encoding.hint")} options=${[["", t("campaign.encoding.auto")], ...ENCODINGS]}
        ...${bind("encoding")} />
      ${!isTemplate && html`
        <${FileDrop} label=${t("campaign.media")} hint=${t("file.limit", { size: inMebibytes(MEDIA_BYTES) })} mostBytes=${MEDIA_BYTES}
          ...${bind("media")} />`}
      <${Pair}><${SendAtField} ...${bind("send_at")} /><${ExpiryField} ...${bind("expires_at")} /><//>
      <${ReplySwitch} ...${bind("cancel_on_reply")} />
    <//>`;
}
