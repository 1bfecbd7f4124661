// What a new campaign has under "More options", and the request that its whole form makes.

import { noDelay, readDelay } from "../../core/delays.js";
import { mediaTypeOf } from "../../core/files.js";
import { html } from "../../core/preact.js";
import { templateOf } from "../../core/templates.js";
import { t } from "../../core/words.js";
import { Input, More, Pair, Select, Shortcuts, Switch } from "../../ui/fields.js";
import { MediaDrop } from "../../ui/file-drop.js";
import { isAbout } from "../../ui/form.js";
import { LabelFields, labelsOf, NO_LABELS } from "../../ui/labels.js";
import { aboutMedia, AboutMediaFields, NO_MEDIA, readUrl, UrlFields } from "../../ui/media-fields.js";
import { DelayFields, ExpiryField, NO_REPEATS, recurrenceOf, RepeatFields, ReplySwitch, SendAtField } from "../../ui/options.js";

const ENCODINGS = [["utf-8", "UTF-8"], ["windows-1252", "Windows"], ["cp850", "MS-DOS"], ["macintosh", "Macintosh"]];

export const BLANK = {
  ...{ type: "text", message: "", media: null, ...NO_MEDIA },
  ...{ number_column: "", send_at_column: "", reference_column: "", encoding: "" },
  ...{ send_at: "", expires_at: "", ...noDelay("send_before_seconds"), ...NO_REPEATS },
  ...{ kind: "marketing", cancel_on_reply: false, allow_repeats: false, ...NO_LABELS },
};

export const hasMedia = ({ media, url }) => Boolean(media || url.trim());

function contentOf(values) {
  const { type, message, media, url, template } = values;
  if (type === "template") return { template: templateOf(template) };
  if (!hasMedia(values)) return { message };
  const about = aboutMedia(values, media);
  return { message, media: media ?? readUrl(url, "media"), ...about, media_type: about.media_type ?? mediaTypeOf(media) };
}

/** What was filled in for a field that another has hidden stays in the form, and is not sent. */
export function requestOf(values, clock) {
  const { name, file, kind, country, encoding, cancel_on_reply, allow_repeats } = values;
  const [number_column, send_at_column, reference_column] = ["number", "send_at", "reference"].map((what) => values[`${what}_column`].trim());
  return {
    ...{ name, file, kind, country, encoding, cancel_on_reply, allow_repeats, number_column, send_at_column, reference_column },
    ...contentOf(values),
    ...(send_at_column ? { send_before_seconds: readDelay(values, "send_before_seconds") } : { send_at: clock.read(values.send_at, "send_at") }),
    expires_at: clock.read(values.expires_at, "expires_at"),
    recurrence: recurrenceOf(values, clock),
    ...labelsOf(reference_column ? { ...values, reference: "" } : values),
  };
}

/** Offers the `columns`, or else those that a refusal of this field names. */
function ColumnField({ form: { error }, columns = [], ...field }) {
  const named = isAbout(error, field.name) ? error.params.columns ?? [error.params.column].filter(Boolean) : [];
  const options = (columns.length ? columns : named).map((heading) => [heading, () => heading]);
  return html`<div><${Input} maxlength="256" ...${field} /><${Shortcuts} options=${options} set=${field.set} /></div>`;
}

export function Options({ form, list: { bind, columns } }) {
  const { values } = form;
  const media = bind("media");
  return html`
    <${More}>
      <${ColumnField} form=${form} label=${t("campaign.column")} hint=${t("campaign.column.hint")} columns=${columns} ...${bind("number_column")} />
      <${Select} label=${t("campaign.encoding")} hint=${t("campaign.encoding.hint")} options=${[["", t("campaign.encoding.auto")], ...ENCODINGS]}
        ...${bind("encoding")} />
      ${values.type !== "template" && html`
        <${MediaDrop} label=${t("campaign.media")} ...${media} fault=${media.value && media.fault} />
        ${!media.value && html`<${UrlFields} bind=${bind} field="media" />`}
        ${hasMedia(values) && html`<${AboutMediaFields} bind=${bind} file=${media.value} />`}`}
      <${ColumnField} form=${form} label=${t("campaign.timeColumn")} hint=${t("campaign.timeColumn.hint")} ...${bind("send_at_column")} />
      ${values.send_at_column.trim() && html`
        <${DelayFields} label=${t("campaign.before")} hint=${t("campaign.before.hint")} bind=${bind} name="send_before_seconds" />`}
      <${Pair}>${!values.send_at_column.trim() && html`<${SendAtField} ...${bind("send_at")} />`}<${ExpiryField} ...${bind("expires_at")} /><//>
      <${RepeatFields} bind=${bind} />
      <${ReplySwitch} ...${bind("cancel_on_reply")} />
      <${Switch} label=${t("campaign.allowRepeats")} hint=${t("campaign.allowRepeats.hint")} ...${bind("allow_repeats")} />
      <${ColumnField} form=${form} label=${t("campaign.referenceColumn")} hint=${t("campaign.referenceColumn.hint")} ...${bind("reference_column")} />
      <${LabelFields} bind=${bind} hasReference=${!values.reference_column.trim()} />
    <//>`;
}
