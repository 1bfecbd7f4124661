// A new campaign, in two steps: what to send, then the dry run. Nothing starts without the second.

import { api, present } from "../../core/api.js";
import { inMebibytes, LIST_BYTES, MEDIA_BYTES, mediaTypeOf } from "../../core/files.js";
import { html, useState } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { Dialog } from "../../ui/dialog.js";
import { Input, More, Pair, TextArea } from "../../ui/fields.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Form, useFields } from "../../ui/form.js";
import { CountryField, ExpiryField, KindField, ReplySwitch, SendAtField } from "../../ui/options.js";
import { toast } from "../../ui/toasts.js";
import { Report } from "./report.js";

const BLANK = { message: "", kind: "marketing", column: "", media: null, sendAt: "", expires: "", cancelOnReply: false };

export function ListDrop(field) {
  const hint = t("campaigns.drop.hint", { size: inMebibytes(LIST_BYTES) });
  return html`<${FileDrop} label=${t("campaigns.drop")} hint=${hint} accept=".csv,.tsv,.txt,.xlsx" mostBytes=${LIST_BYTES} ...${field} />`;
}

function formOf(values, clock, dryRun) {
  const form = new FormData();
  form.set("message", values.message);
  const fields = {
    file: values.file,
    name: values.name,
    kind: values.kind,
    country: values.country,
    number_column: values.column.trim(),
    media: values.media,
    media_type: values.media && mediaTypeOf(values.media),
    send_at: clock.forApi(values.sendAt),
    expires_at: clock.forApi(values.expires),
    cancel_on_reply: values.cancelOnReply,
    dry_run: dryRun,
  };
  for (const [name, value] of present(fields)) form.set(name, value);
  return form;
}

export function NewCampaignDialog({ file, close }) {
  const { account, clock, settings } = useWorkspace();
  const name = file.name.replace(/\.\w+$/, "");
  const [values, bind] = useFields({ ...BLANK, file, name, country: settings.defaultCountry ?? "" });
  // The values go with their report: the form can still be typed in while the dry run is under way.
  const [checked, setChecked] = useState();
  const post = (body, key) => api("POST", "/whatsapp/campaigns", { query: { account_id: account.id }, body, key });
  const check = async () => setChecked({ values, report: await post(formOf(values, clock, true)) });
  async function start(key) {
    const { accepted } = await post(formOf(checked.values, clock, false), key);
    close();
    toast(t("campaign.started", { count: accepted }), accepted ? "good" : "bad");
  }

  if (checked) {
    const count = checked.report.accepted;
    const back = html`<${Button} icon="back" onClick=${() => setChecked(undefined)}>${t("action.back")}<//>`;
    return html`
      <${Dialog} key="report" title=${t("report.title", { name: checked.values.name })} close=${close} size="wide">
        <${Form} submit=${start} verb=${count > 0 && t("campaign.start", { count })} beside=${back}><${Report} report=${checked.report} /><//>
      <//>`;
  }
  return html`
    <${Dialog} key="form" title=${t("campaign.new")} close=${close} size="wide">
      <${Form} submit=${check} verb=${t("campaign.check")} beside=${html`<p class="hint">${t("campaign.check.hint")}</p>`}>
        <${ListDrop} required ...${bind("file")} />
        <${Input} label=${t("campaign.name")} required maxlength="256" ...${bind("name")} />
        <${TextArea} label=${t("form.message")} hint=${t("campaign.message.hint")} required=${!values.media} data-first ...${bind("message")} />
        <${Pair}><${KindField} ...${bind("kind")} /><${CountryField} ...${bind("country")} /><//>
        <${More}>
          <${FileDrop} label=${t("campaign.media")} hint=${t("file.limit", { size: inMebibytes(MEDIA_BYTES) })} mostBytes=${MEDIA_BYTES}
            ...${bind("media")} />
          <${Input} label=${t("campaign.column")} hint=${t("campaign.column.hint")} ...${bind("column")} />
          <${Pair}><${SendAtField} ...${bind("sendAt")} /><${ExpiryField} ...${bind("expires")} /><//>
          <${ReplySwitch} ...${bind("cancelOnReply")} />
        <//>
      <//>
    <//>`;
}
