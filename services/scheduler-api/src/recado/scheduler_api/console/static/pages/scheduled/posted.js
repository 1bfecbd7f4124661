// What recado has posted on a ticket, which only admins may read.

import { get, path } from "../../core/api.js";
import { aboutScheduled, useLive } from "../../core/live.js";
import { fileOf } from "../../core/media.js";
import { html, useState } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { Dialog, openDialog } from "../../ui/dialog.js";
import { List, PAGE_SIZE } from "../../ui/list.js";
import { Excerpt, FileTag } from "../../ui/message-row.js";
import { Empty } from "../../ui/states.js";
import { ScheduleDialog } from "./new.js";

export function PostedButton(props) {
  return can("TENANT_ADMIN") && html`<${Button} look="quiet" icon="queue" label=${t("posted.title")} onClick=${() => openDialog(PostedDialog, props)} />`;
}

function PostedDialog({ ticket, maySchedule, close }) {
  const { clock } = useWorkspace();
  const [page, setPage] = useState(1);
  const messages = useLive(() => get(path`/tickets/${ticket}/messages`, { page, limit: PAGE_SIZE }), [page], aboutScheduled);
  function answer(parentId) {
    close();
    openDialog(ScheduleDialog, { ticket, parentId });
  }
  const row = ({ _id: id, type, body, createdAt, erased, ...record }) => html`
    <li key=${id} class="posted">
      <div>
        <p class="to">
          <strong>${t(`messageType.${type}`)}</strong><span class="hint">${clock.moment(createdAt)}</span>
          ${!erased && html`<${FileTag} file=${fileOf(record)} />`}
        </p>
        ${erased ? html`<p class="text erased">${t("erased.message")}</p>` : html`<${Excerpt} text=${body} />`}
      </div>
      ${maySchedule && !erased && html`<${Button} look="quiet" icon="follow" label=${t("posted.answer")} onClick=${() => answer(id)} />`}
    </li>`;
  const empty = html`<${Empty} icon="ticket" title=${t("messages.empty")} />`;
  return html`
    <${Dialog} title=${t("posted.title")}>
      <div class="scroll"><${List} from=${messages} label=${t("posted.title")} row=${row} empty=${empty} onPage=${setPage} /></div>
    <//>`;
}
