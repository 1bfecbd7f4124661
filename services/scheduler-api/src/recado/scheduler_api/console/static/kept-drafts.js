// Opens again the dialogs whose drafts outlived a reload, an expired link or their tab.

import { adopt, discardStored, drafts, draftsElsewhere } from "./core/drafts.js";
import { html } from "./core/preact.js";
import { t } from "./core/words.js";
import { NewCampaignDialog } from "./pages/campaigns/new.js";
import { EditJobDialog } from "./pages/queue/edit.js";
import { SendDialog } from "./pages/queue/send.js";
import { EditDialog } from "./pages/scheduled/edit.js";
import { ScheduleDialog } from "./pages/scheduled/new.js";
import { AddOptOutDialog } from "./pages/settings/opt-outs.js";
import { Button } from "./ui/button.js";
import { openDialog } from "./ui/dialog.js";
import { Notice } from "./ui/notice.js";

// A `draftName` is also the key of the dialog's title among the words.
const VIEWS = new Map([NewCampaignDialog, SendDialog, EditJobDialog, ScheduleDialog, EditDialog, AddOptOutDialog].map((view) => [view.draftName, view]));

function reopen(draft) {
  const { name, props } = draft.get();
  if (VIEWS.has(name)) openDialog(VIEWS.get(name), props, draft);
}

export const reopenDrafts = () => drafts.forEach(reopen);

/** Another tab may still have the draft open, and would lose it to this one, so it is only offered. */
export function DraftsElsewhere() {
  return draftsElsewhere.use().map((stored) => {
    const { name, doubt } = stored.state;
    // A draft with no dialog is one of the settings' forms, which look for theirs as their page loads.
    const [title, show] = VIEWS.has(name) ? [t(name), reopen] : [t("page.settings"), () => location.assign("/settings")];
    const actions = html`
      <${Button} onClick=${() => adopt(stored).then(show)}>${doubt ? t("draft.findOut") : t("draft.open")}<//>
      ${!doubt && html`<${Button} onClick=${() => discardStored(stored)}>${t("draft.discard")}<//>`}`;
    const text = t(doubt ? "draft.submitted" : "draft.elsewhere", { title });
    return html`<${Notice} key=${stored.id} tone=${doubt ? "warn" : "info"} actions=${actions}>${text}<//>`;
  });
}
