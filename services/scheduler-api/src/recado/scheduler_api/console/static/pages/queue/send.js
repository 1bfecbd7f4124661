import { api } from "../../core/api.js";
import { base64Of, inMebibytes, MEDIA_BYTES, mediaTypeOf } from "../../core/files.js";
import { html } from "../../core/preact.js";
import { phone, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Dialog } from "../../ui/dialog.js";
import { Choice, Input, More, optionsOf, Pair, Select, TextArea } from "../../ui/fields.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Form, useFields } from "../../ui/form.js";
import { ExpiryField, KindField, NO_OPTIONS, recurrenceOf, RepeatFields, ReplySwitch, SendAtField } from "../../ui/options.js";
import { toast } from "../../ui/toasts.js";

const BLANK = { ...NO_OPTIONS, type: "text", number: "", text: "", url: "", urlType: "image", kind: "individual", sendAt: "" };

/** The route for what was filled in, and that route's own fields. */
async function contentOf({ type, text, url, urlType, [type + "File"]: file }) {
  if (type === "text") return ["send-message", { message: text }];
  const source = file ? await base64Of(file) : url.trim();
  if (type === "audio") return ["send-audio", { audio: source }];
  const about = file
    ? { media_type: mediaTypeOf(file), mime_type: file.type || undefined, file_name: file.name }
    : { media_type: urlType };
  return ["send-media", { media: source, caption: text || undefined, ...about }];
}

export function SendDialog({ close }) {
  const { account, clock } = useWorkspace();
  const [values, bind] = useFields(BLANK);
  const { type } = values;
  const file = bind(`${type}File`);
  async function submit(key) {
    const [route, content] = await contentOf(values);
    const body = {
      ...content,
      number: values.number,
      kind: values.kind,
      send_at: clock.forApi(values.sendAt),
      expires_at: clock.forApi(values.expires),
      cancel_on_reply: values.cancelOnReply,
      recurrence: recurrenceOf(values),
    };
    const job = await api("POST", `/whatsapp/${route}`, { query: { account_id: account.id }, body, key });
    close();
    toast(t("send.done", { number: phone(job.number) }));
  }
  return html`
    <${Dialog} title=${t("send.title")} close=${close}>
      <${Form} submit=${submit} verb=${t("send.verb")}>
        <${Input} label=${t("form.number")} hint=${t("form.number.hint")} type="tel" required data-first ...${bind("number")} />
        <${Choice} label=${t("form.type")} options=${optionsOf("content", ["text", "media", "audio"])} ...${bind("type")} />
        ${type !== "text" && html`
          <${FileDrop} key=${type} label=${t("file.drop")} hint=${t("file.limit", { size: inMebibytes(MEDIA_BYTES) })}
            accept=${type === "audio" ? "audio/*" : ""} mostBytes=${MEDIA_BYTES} ...${file} />`}
        ${type !== "text" && !file.value && html`
          <${Pair}>
            <${Input} label=${t("send.url")} type="url" required placeholder="https://" ...${bind("url")} />
            ${type === "media" && html`
              <${Select} label=${t("send.urlType")} options=${optionsOf("content", ["image", "video", "document"])} ...${bind("urlType")} />`}
          <//>`}
        ${type !== "audio" && html`
          <${TextArea} label=${type === "text" ? t("form.message") : t("send.caption")} required=${type === "text"} ...${bind("text")} />`}
        <${More}>
          <${KindField} ...${bind("kind")} />
          <${SendAtField} ...${bind("sendAt")} />
          <${ExpiryField} ...${bind("expires")} />
          <${RepeatFields} bind=${bind} />
          <${ReplySwitch} ...${bind("cancelOnReply")} />
        <//>
      <//>
    <//>`;
}
