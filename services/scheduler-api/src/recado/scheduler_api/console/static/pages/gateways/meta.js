// What to paste at Meta, so that its webhook reaches recado. Only the answer to a save has the token.

import { html, useRef } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Button, isRepeatClick } from "../../ui/button.js";
import { copyFrom } from "../../ui/copy.js";
import { Dialog } from "../../ui/dialog.js";
import { Notice } from "../../ui/notice.js";

const WEBHOOK_FIELDS = ["messages", "user_preferences", "message_template_status_update", "account_update"];

function ToPaste({ label, text }) {
  const shown = useRef();
  return html`
    <div>
      <h3>${label}</h3>
      <div class="to-paste">
        <code class="secret" ref=${shown} translate="no">${text}</code>
        <${Button} icon="copy" label=${t("copy.verb", { name: label })} onClick=${() => copyFrom(shown.current, t("copy.done"))} />
      </div>
    </div>`;
}

export function MetaDialog({ gateway: { id, webhookUrl, webhookPath, verifyToken }, close }) {
  return html`
    <${Dialog} title=${t("meta.title")}>
      <div class="fields">
        <p>${t("gateways.saved", { id })} ${t("meta.where")}</p>
        <${ToPaste} label=${t("meta.url")} text=${webhookUrl ?? webhookPath} />
        ${!webhookUrl && html`<${Notice}>${t("meta.onlyPath")}<//>`}
        <${ToPaste} label=${t("meta.token")} text=${verifyToken} />
        <p>${t("meta.fields")}</p>
        <p class="to" translate="no">${WEBHOOK_FIELDS.map((name) => html`<span class="tag">${name}</span>`)}</p>
        <p class="hint">${t("meta.again")}</p>
      </div>
      <div class="form-foot">
        <div class="actions"><${Button} look="primary" onClick=${(event) => isRepeatClick(event) || close()}>${t("action.done")}<//></div>
      </div>
    <//>`;
}
