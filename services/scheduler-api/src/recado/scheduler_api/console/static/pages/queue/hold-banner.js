import { api } from "../../core/api.js";
import { readIf } from "../../core/changes.js";
import { explainCause } from "../../core/explain.js";
import { html } from "../../core/preact.js";
import { Link } from "../../core/router.js";
import { isOnlyMemberOf, mayControl, mayPair } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { ActionButton } from "../../ui/button.js";
import { Icon } from "../../ui/icon.js";
import { PairButton } from "../accounts/pairing.js";
import { readStats } from "./stats.js";

function textOf(hold, account, end) {
  if (hold === "manual" && end) return `${t("hold.manual.timed")} ${t("pause.ends", { time: end })}`;
  // The texts of these holds tell the reader to lift them, which a member cannot.
  if (isOnlyMemberOf(account) && ["manual", "failing", "disabled"].includes(hold)) return t("hold.ownerOnly");
  // A number that is not paired has no phone to reconnect.
  return hold === "disconnected" && !account.abilities.pairing ? t("hold.disconnected.noPhone") : t(`hold.${hold}.text`);
}

/** `until` is when a manual pause ends. */
export function HoldBanner({ hold, until, onResumed = () => {} }) {
  const { account, clock } = useWorkspace();
  if (!hold) return null;
  const resume = {
    send: () => api("POST", "/whatsapp/queue/resume", { query: { account_id: account.id } }),
    findOut: readIf(() => readStats(account), (now) => now.pause_reason !== hold),
    done: onResumed,
  };
  const cause = ["gateway_unreachable", "disconnected"].includes(hold) ? explainCause(account.connectionCause) : "";
  const offersPairing = hold === "disconnected" && account.abilities.pairing && mayPair(account);
  // Resume lifts none of these four holds.
  const remedy = hold === "disabled"
    ? html`<${Link} class="button" to="/settings">${t("hold.openSettings")}<//>`
    : !["recovering", "operator", "unsupported_instance"].includes(hold) && html`<${ActionButton} look=${offersPairing ? "" : "primary"} icon="play" change=${resume}>${t("action.resume")}<//>`;
  return html`
    <div class="notice banner warn" role="alert">
      <${Icon} name=${hold === "manual" ? "pause" : "alert"} />
      <div><strong>${t(`hold.${hold}.title`)}</strong><p>${cause}${textOf(hold, account, until && clock.moment(until))}</p></div>
      ${offersPairing && html`<${PairButton} look="primary" account=${account} />`}
      ${mayControl(account) && remedy}
    </div>`;
}
