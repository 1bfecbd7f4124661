import { api } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Confirmation } from "../../ui/dialog.js";
import { toast } from "../../ui/toasts.js";
import { useStats, waitingIn } from "./stats.js";

/** Its count follows the queue for as long as the question is open. */
export function ClearDialog({ stats, close }) {
  const { account } = useWorkspace();
  const count = waitingIn(useStats(account).data ?? stats);
  const change = {
    send: (key) => api("POST", "/whatsapp/queue/clear", { query: { account_id: account.id }, key }),
    done: ({ cleared }) => toast(t("queue.cleared", { count: cleared, account: account.id })),
  };
  return html`
    <${Confirmation} title=${t("queue.clear.title")} text=${t("queue.clear.rest")} verb=${t("queue.clear.verb")}
      change=${change} ofAccount close=${close}>
      <p><strong>${t("queue.clear.text", { count })}</strong></p>
    <//>`;
}
