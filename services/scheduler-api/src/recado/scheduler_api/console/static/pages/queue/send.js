import { api, refusal } from "../../core/api.js";
import { base64Of, inMebibytes, mayBeAudio, MEDIA_BYTES, mediaTypeOf } from "../../core/files.js";
import { ofJob } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { hasTemplates, templateOf } from "../../core/templates.js";
import { contactOf, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { announceOutcome } from "../../ui/announcements.js";
import { Dialog } from "../../ui/dialog.js";
import { Choice, Input, More, optionsOf, Pair, Select, TextArea } from "../../ui/fields.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Form, useForm } from "../../ui/form.js";
import { ExpiryField, KindField, NO_REPEATS, recurrenceOf, RepeatFields, ReplySwitch, SendAtField } from "../../ui/options.js";
import { FallbackPicker, TemplatePicker } from "../../ui/template-picker.js";

const MINUTE_MS = 60_000;
const CONTENT = { type: "text", number: "", text: "", url: "", media_type: "image" };
const OPTIONS = { ...NO_REPEATS, kind: "individual", send_at: "", expires_at: "", cancel_on_reply: false };

const takesFile = (type) => type === "media" || type === "audio";

/** The route for what was filled in, and that route's own fields. */
async function contentOf({ type, text, url, media_type: urlType, [type + "File"]: file, template, fallback_template: fallback }) {
  if (type === "text") return ["send-message", { message: text, fallback_template: templateOf(fallback) }];
  if (type === "template") return ["send-template", { template: templateOf(template) }];
  const source = file ? await base64Of(file) : url.trim();
  if (type === "audio") return ["send-audio", { audio: source, file_name: file?.name }];
  const about = file
    ? { media_type: mediaTypeOf(file), mime_type: file.type || undefined, file_name: file.name }
    : { media_type: urlType };
  return ["send-media", { media: source, caption: text.trim() ? text : undefined, ...about }];
}

SendDialog.draftName = "send.title";
export function SendDialog({ close }) {
  const { account, clock } = useWorkspace();
  const form = useForm({ ...CONTENT, ...OPTIONS }, (values) => {
    // The API would take a word that is no address for a file in base64.
    const needsUrl = takesFile(values.type) && !values[`${values.type}File`];
    if (needsUrl && !/^\s*https?:/i.test(values.url)) throw refusal("malformedUrl", values.type);
    const options = {
      account_id: account.id,
      number: values.number,
      kind: values.kind,
      send_at: clock.read(values.send_at, "send_at"),
      expires_at: clock.read(values.expires_at, "expires_at"),
      cancel_on_reply: values.cancel_on_reply,
      recurrence: recurrenceOf(values),
    };
    return {
      async send(key) {
        // The API would send it at once, but a time that was typed in the past is a slip.
        if (Date.parse(options.send_at) < Date.now() - MINUTE_MS) throw refusal("hasPassed", "send_at");
        const [route, content] = await contentOf(values);
        return api("POST", `/whatsapp/${route}`, { body: { ...content, ...options }, key });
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
  // The API has one field for a file or its address, and names it after the type.
  const file = bind(`${type}File`, type);
  const faultOf = (dropped) => type === "audio" && !mayBeAudio(dropped) && t("reason.notAudio");
  return html`
    <${Dialog} title=${t("send.title")} ofAccount>
      <${Form} form=${form} verb=${t("send.verb")}>
        <${Input} label=${t("form.number")} hint=${t("form.number.hint")} type="tel" required data-first ...${bind("number")} />
        <${Choice} label=${t("form.type")} options=${optionsOf("content", types)} ...${bind("type")} />
        ${takesFile(type) && html`
          <${FileDrop} key=${type} label=${t("file.drop")} hint=${t("file.limit", { size: inMebibytes(MEDIA_BYTES) })}
            accept=${type === "audio" ? "audio/*" : ""} mostBytes=${MEDIA_BYTES} faultOf=${faultOf} ...${file} fault=${file.value && file.fault} />`}
        ${takesFile(type) && !file.value && html`
          <${Pair}>
            <${Input} label=${t("send.url")} type="url" required placeholder="https://" ...${bind("url", type)} />
            ${type === "media" && html`
              <${Select} label=${t("send.urlType")} options=${optionsOf("content", ["image", "video", "document"])} ...${bind("media_type")} />`}
          <//>`}
        ${(type === "text" || type === "media") && html`
          <${TextArea} label=${type === "text" ? t("form.message") : t("send.caption")} required=${type === "text"}
            ...${bind("text", type === "text" ? "message" : "caption")} />`}
        ${type === "text" && html`
          <${FallbackPicker} form=${form} name="fallback_template" query=${hasTemplates(account) && { account_id: account.id }} />`}
        ${type === "template" && html`<${TemplatePicker} form=${form} account=${account} />`}
        <${More}>
          <${KindField} ...${bind("kind")} />
          <${SendAtField} ...${bind("send_at")} />
          <${ExpiryField} ...${bind("expires_at")} />
          <${RepeatFields} bind=${bind} />
          <${ReplySwitch} ...${bind("cancel_on_reply")} />
        <//>
      <//>
    <//>`;
}
