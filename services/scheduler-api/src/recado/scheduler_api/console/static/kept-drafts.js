// Opens again the dialogs whose drafts outlived a reload, an expired link or their tab.

import { adopt, discardStored, drafts, draftsElsewhere } from "./core/drafts.js";
import { html } from "./core/preact.js";
import { t } from "./core/words.js";
import { NewCampaignDialog } from "./pages/campaigns/new.js";
import { SendDialog } from "./pages/queue/send.js";
import { EditDialog, ScheduleDialog } from "./pages/scheduled/forms.js";
import { AddOptOutDialog } from "./pages/settings/opt-outs.js";
import { Button } from "./ui/button.js";
import { openDialog } from "./ui/dialog.js";
import { Notice } from "./ui/notice.js";

// A `draftName` is also the key of the dialog's title among the words.
const VIEWS = new Map([NewCampaignDialog, SendDialog, ScheduleDialog, EditDialog, AddOptOutDialog].map((view) => [view.draftName, view]));

function reopen(draft) {
  const { name, props } = draft.get();
  if (VIEWS.has(name)) openDialog(VIEWS.get(name), props, draft);
}

export const reopenDrafts = () => drafts.forEach(reopen);

/** Another tab may still have the draft open, so it is only offered. Its key keeps it from being sent twice. */
export function DraftsElsewhere() {
  return draftsElsewhere.use().filter(({ state }) => VIEWS.has(state.name)).map((stored) => {
    const actions = html`
      <${Button} onClick=${() => adopt(stored).then(reopen)}>${t("draft.open")}<//>
      <${Button} onClick=${() => discardStored(stored)}>${t("draft.discard")}<//>`;
    return html`<${Notice} key=${stored.id} tone="info" actions=${actions}>${t("draft.elsewhere", { title: t(stored.state.name) })}<//>`;
  });
}
