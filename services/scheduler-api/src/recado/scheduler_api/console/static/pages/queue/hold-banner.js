import { api } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { Link } from "../../core/router.js";
import { can } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { ActionButton } from "../../ui/button.js";
import { Icon } from "../../ui/icon.js";

export function HoldBanner({ hold }) {
  const { account } = useWorkspace();
  if (!hold) return null;
  const resume = () => api("POST", "/whatsapp/queue/resume", { query: { account_id: account.id } });
  // Resume lifts neither of these two holds.
  const remedy = hold === "disabled"
    ? html`<${Link} class="button" to="/settings">${t("hold.openSettings")}<//>`
    : hold !== "operator" && html`<${ActionButton} look="primary" icon="play" action=${resume}>${t("action.resume")}<//>`;
  return html`
    <div class="notice banner warn" role="alert">
      <${Icon} name=${hold === "manual" ? "pause" : "alert"} />
      <div><strong>${t(`hold.${hold}.title`)}</strong><p>${t(`hold.${hold}.text`)}</p></div>
      ${can("MESSAGE_UPDATE") && remedy}
    </div>`;
}
