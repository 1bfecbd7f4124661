// A message that is timed by the sending of an earlier one, which its form has as `previous`.

import { noDelay, readDelay } from "../core/delays.js";
import { html } from "../core/preact.js";
import { can } from "../core/session.js";
import { t } from "../core/words.js";
import { Button } from "./button.js";
import { openDialog } from "./dialog.js";
import { Excerpt } from "./message-row.js";
import { DelayFields, ReplySwitch } from "./options.js";

export const NO_WAIT = noDelay("after");

export const afterOf = (previous, values) => previous && { id: previous.id, seconds: readDelay(values, "after") };

/** Opens `view` with `props`. What follows a failed or cancelled message would only be cancelled. */
export function FollowUpButton({ message: { id, status, erased, text, file }, view, props }) {
  if (erased || ["failed", "cancelled"].includes(status) || !can("MESSAGE_CREATE")) return null;
  const open = () => openDialog(view, { ...props, previous: { id, text: text || file?.name } });
  return html`<${Button} look="quiet" icon="follow" label=${t("followUp.verb")} onClick=${open} />`;
}

/** `reply` is the form's name for the option that cancels it on a reply. */
export function FollowUpFields({ previous, bind, reply }) {
  return html`
    <div class="group"><h3>${t("followUp.previous")}</h3><p class="hint">${t("followUp.hint")}</p></div>
    ${previous.text && html`<div class="bubble"><${Excerpt} text=${previous.text} /></div>`}
    <${DelayFields} label=${t("followUp.wait")} required bind=${bind} name="after" />
    <${ReplySwitch} ...${bind(reply)} />`;
}
