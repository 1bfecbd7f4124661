// A new campaign, in two steps: what to send, then the dry run. Nothing starts without the second.

import { fieldOf } from "../../core/explain.js";
import { html, useLayoutEffect, useState } from "../../core/preact.js";
import { hasTemplates } from "../../core/templates.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { Dialog } from "../../ui/dialog.js";
import { Choice, Input, optionsOf, Pair, TextArea } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { CountryField, KindField } from "../../ui/options.js";
import { TemplatePicker } from "../../ui/template-picker.js";
import { toast } from "../../ui/toasts.js";
import { ListDrop, postCampaign, useListCheck } from "./list-file.js";
import { BLANK, hasMedia, Options, requestOf } from "./options.js";
import { leavingIn, Report } from "./report.js";

NewCampaignDialog.draftName = "campaign.new";
export function NewCampaignDialog({ file, close }) {
  const { account, clock, settings } = useWorkspace();
  // `{fields, report}` of the dry run, and then of the start.
  const [shown, setShown] = useState();
  // An admin may change the default between the preview and the start.
  const [country] = useState(settings.defaultCountry ?? "");

  // Until a name is typed, it is that of whichever file is chosen.
  const named = (values) => ({ name: values.file?.name.replace(/\.\w+$/, "") ?? "", ...values });
  const fieldsOf = (values) => ({ ...requestOf(named(values), clock), account_id: account.id });
  const form = useForm({ ...BLANK, file, country }, (values) => {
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
    const done = html`<${Button} onClick=${close}>${t("action.done")}<//>`;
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

function Fields({ form, list, name }) {
  const { account } = useWorkspace();
  const { values } = form;
  const isTemplate = values.type === "template";
  const { bind, busy } = list;
  return html`
    <${ListDrop} required note=${busy && t("campaign.reading")} ...${bind("file")} />
    <${Input} label=${t("campaign.name")} required maxlength="256" ...${bind("name")} value=${name} />
    ${(hasTemplates(account) || isTemplate) && html`
      <${Choice} label=${t("form.type")} options=${optionsOf("content", ["text", "template"])} ...${bind("type")} />`}
    ${hasTemplates(account) && !isTemplate && html`<p class="hint">${t("campaign.textNeedsWindow")}</p>`}
    ${isTemplate
      ? html`<${TemplatePicker} form=${form} account=${account} hint=${t("campaign.template.hint")} />`
      : html`<${TextArea} label=${t("form.message")} hint=${t("campaign.message.hint")} required=${!hasMedia(values)} data-first ...${bind("message")} />`}
    <${Pair}><${KindField} ...${bind("kind")} /><${CountryField} none=${t("campaign.usualCountry")} ...${bind("country")} /><//>
    <${Options} form=${form} list=${list} />`;
}
