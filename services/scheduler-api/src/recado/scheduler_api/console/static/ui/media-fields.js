// What a job or a campaign can say of its file, and the address that can stand in for one.

import { refusal } from "../core/api.js";
import { html } from "../core/preact.js";
import { t } from "../core/words.js";
import { Input, optionsOf, Pair, Select } from "./fields.js";

const MEDIA_TYPES = ["image", "video", "document"];

export const NO_MEDIA = { url: "", urlType: "image", fileType: "", file_name: "", mime_type: "" };

/** The API would take a word that is no address for a file in base64. */
export function readUrl(text, field) {
  if (!/^\s*https?:/i.test(text)) throw refusal("malformedUrl", field);
  return text.trim();
}

/** What is left out is taken from the `file` or the address. */
export function aboutMedia({ urlType, fileType, file_name: name, mime_type: mimeType }, file) {
  return { media_type: (file ? fileType : urlType) || undefined, file_name: name.trim() || undefined, mime_type: mimeType.trim() || undefined };
}

/** `field` is the API's name for the address: "media" or "audio". */
export function UrlFields({ bind, field, required }) {
  return html`
    <${Pair}>
      <${Input} label=${t("send.url")} type="url" required=${required} placeholder="https://" ...${bind("url", field)} />
      ${field === "media" && html`
        <${Select} label=${t("send.urlType")} options=${optionsOf("content", MEDIA_TYPES)} ...${bind("urlType", "media_type")} />`}
    <//>`;
}

export function AboutMediaFields({ bind, file, isAudio }) {
  const types = [["", t("file.type.auto")], ...optionsOf("content", MEDIA_TYPES)];
  return html`
    <${Pair}>
      <${Input} label=${t("file.name")} placeholder=${file?.name} maxlength="256" ...${bind("file_name")} />
      ${!isAudio && html`<${Input} label=${t("file.mimeType")} placeholder=${file?.type} maxlength="256" ...${bind("mime_type")} />`}
      ${!isAudio && file && html`<${Select} label=${t("send.urlType")} options=${types} ...${bind("fileType", "media_type")} />`}
    <//>`;
}
