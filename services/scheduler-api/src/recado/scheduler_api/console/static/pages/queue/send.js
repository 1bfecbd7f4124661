import { api, refusal } from "../../core/api.js";
import { mayBeAudio } from "../../core/files.js";
import { upload } from "../../core/media.js";
import { ofJob } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { hasTemplates, templateOf } from "../../core/templates.js";
import { contactOf, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { announceOutcome } from "../../ui/announcements.js";
import { Dialog } from "../../ui/dialog.js";
import { Choice, Input, More, optionsOf, TextArea } from "../../ui/fields.js";
import { MediaDrop } from "../../ui/file-drop.js";
import { afterOf, FollowUpFields, NO_WAIT } from "../../ui/follow-up.js";
import { Form, useForm } from "../../ui/form.js";
import { LabelFields, labelsOf, NO_LABELS } from "../../ui/labels.js";
import { aboutMedia, AboutMediaFields, NO_MEDIA, readUrl, UrlFields } from "../../ui/media-fields.js";
import { ExpiryField, KindField, NO_REPEATS, recurrenceOf, RepeatFields, ReplySwitch, SendAtField } from "../../ui/options.js";
import { FallbackPicker, TemplatePicker } from "../../ui/template-picker.js";

const MINUTE_MS = 60_000;
const CONTENT = { ...NO_MEDIA, type: "text", text: "" };
const OPTIONS = { ...NO_REPEATS, ...NO_WAIT, ...NO_LABELS, kind: "individual", send_at: "", expires_at: "", cancel_on_reply: false };

const takesFile = (type) => type === "media" || type === "audio";

/** The route for what was filled in, and that route's own fields. */
function contentOf(values, file) {
  const { type, text, url, template, fallback_template: fallback } = values;
  if (type === "text") return ["send-message", { message: text, fallback_template: templateOf(fallback) }];
  if (type === "template") return ["send-template", { template: templateOf(template) }];
  const address = file ? undefined : readUrl(url, type);
  const about = aboutMedia(values, file);
  if (type === "audio") return ["send-audio", { audio: address, file_name: about.file_name }];
  return ["send-media", { media: address, caption: text.trim() ? text : undefined, ...about }];
}

SendDialog.draftName = "send.title";
export function SendDialog({ number = "", previous, close }) {
  const { account, clock } = useWorkspace();
  const form = useForm({ ...CONTENT, ...OPTIONS, number }, (values) => {
    const file = takesFile(values.type) && values[`${values.type}File`];
    const [route, content] = contentOf(values, file);
    const options = {
      account_id: account.id,
      number: values.number,
      kind: values.kind,
      send_at: clock.read(values.send_at, "send_at"),
      expires_at: clock.read(values.expires_at, "expires_at"),
      after: afterOf(previous, values),
      cancel_on_reply: values.cancel_on_reply,
      recurrence: recurrenceOf(values, clock),
      ...labelsOf(values),
    };
    return {
      async send(key) {
        // The API would send it at once, but a time that was typed in the past is a slip.
        if (Date.parse(options.send_at) < Date.now() - MINUTE_MS) throw refusal("hasPassed", "send_at");
        const mediaId = file ? await upload(file, "media_id") : undefined;
        return api("POST", `/whatsapp/${route}`, { body: { ...content, ...options, media_id: mediaId }, key });
      },
      done(job) {
        close();
        announceOutcome(ofJob(job), t("send.done", { number: contactOf(job), account: job.account_id }));
      },
    };
  });
  const { values: { type }, bind } = form;
  // A draft may be of a template though its account has moved since.
  const types = ["text", "media", "audio", ...(hasTemplates(account) || type === "template" ? ["template"] : [])];
  const file = bind(`${type}File`, "media_id");
  const faultOf = (dropped) => type === "audio" && !mayBeAudio(dropped) && t("reason.notAudio");
  return html`
    <${Dialog} title=${previous ? t("followUp.title") : t("send.title")} ofAccount>
      <${Form} form=${form} verb=${t("send.verb")}>
        <${Input} label=${t("form.number")} hint=${t("form.number.hint")} type="tel" required data-first ...${bind("number")} />
        <${Choice} label=${t("form.type")} options=${optionsOf("content", types)} ...${bind("type")} />
        ${takesFile(type) && html`
          <${MediaDrop} key=${type} label=${t("file.drop")} accept=${type === "audio" ? "audio/*" : ""} faultOf=${faultOf} ...${file} />`}
        ${takesFile(type) && !file.value && html`<${UrlFields} bind=${bind} field=${type} required />`}
        ${(type === "text" || type === "media") && html`
          <${TextArea} label=${type === "text" ? t("form.message") : t("send.caption")} required=${type === "text"}
            ...${bind("text", type === "text" ? "message" : "caption")} />`}
        ${type === "text" && html`
          <${FallbackPicker} form=${form} name="fallback_template" query=${hasTemplates(account) && { account_id: account.id }} />`}
        ${type === "template" && html`<${TemplatePicker} form=${form} account=${account} />`}
        ${previous && html`<${FollowUpFields} previous=${previous} bind=${bind} reply="cancel_on_reply" />`}
        <${More}>
          <${KindField} ...${bind("kind")} />
          ${!previous && html`<${SendAtField} ...${bind("send_at")} />`}
          <${ExpiryField} ...${bind("expires_at")} />
          ${!previous && html`<${RepeatFields} bind=${bind} /><${ReplySwitch} ...${bind("cancel_on_reply")} />`}
          ${takesFile(type) && html`<${AboutMediaFields} bind=${bind} file=${file.value} isAudio=${type === "audio"} />`}
          <${LabelFields} bind=${bind} />
        <//>
      <//>
    <//>`;
}
