// Shows an endpoint's secret once, and replaces it. No dialog here has a `draftName`, so the browser
// never stores a secret. Nor is one put in a field, whose value a browser keeps to restore a tab.

import { api } from "../../core/api.js";
import { html, useRef } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Button, isRepeatClick } from "../../ui/button.js";
import { copyFrom } from "../../ui/copy.js";
import { confirm, Dialog, openDialog } from "../../ui/dialog.js";
import { Notice } from "../../ui/notice.js";
import { routeOf } from "./endpoints.js";

export function askToRotate(endpoint) {
  confirm({
    title: t("secret.rotate.title"),
    text: t("secret.rotate.text"),
    verb: t("secret.rotate"),
    children: html`<code>${endpoint.url}</code>`,
    change: {
      send: () => api("POST", `${routeOf(endpoint)}/rotate`),
      // No read shows whether the secret changed, and repeats would push out the one in use. So the user decides.
      findOut: async () => ({ secret: null }),
      done: ({ secret }) => openDialog(SecretDialog, { endpoint, secret }),
    },
  });
}

/** Without a `secret`, the answer that had it was lost. */
export function SecretDialog({ endpoint, secret, isNew = false, close }) {
  const shown = useRef();
  const copy = () => copyFrom(shown.current, t("secret.copied"), t("secret.copyByHand"));
  function rotate() {
    close();
    askToRotate(endpoint);
  }
  return html`
    <${Dialog} title=${secret ? t("secret.title") : t("secret.lost.title")}>
      <div class="fields">
        <code>${endpoint.url}</code>
        ${secret
          ? html`<code class="secret" ref=${shown} translate="no">${secret}</code><${Notice}>${t("secret.once")}<//>`
          : html`<${Notice} role="alert">${isNew ? t("secret.lost.new") : t("secret.lost.rotated")}<//>`}
      </div>
      <div class="form-foot">
        <div class="actions">
          <${Button} onClick=${(event) => isRepeatClick(event) || close()}>${secret ? t("action.done") : t("secret.later")}<//>
          ${secret
            ? html`<${Button} look="primary" icon="copy" data-first onClick=${copy}>${t("secret.copy")}<//>`
            : html`<${Button} look="primary" icon="key" data-first onClick=${rotate}>${t("secret.rotate")}<//>`}
        </div>
      </div>
    <//>`;
}
