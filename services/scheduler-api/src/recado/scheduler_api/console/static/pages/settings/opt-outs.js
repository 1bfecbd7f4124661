import { api, get, path } from "../../core/api.js";
import { useLive } from "../../core/live.js";
import { html, useState } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { phone, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { confirm, Dialog, openDialog } from "../../ui/dialog.js";
import { Input } from "../../ui/fields.js";
import { Form, useFields } from "../../ui/form.js";
import { List } from "../../ui/list.js";
import { Empty } from "../../ui/states.js";

export function OptOuts() {
  const { clock } = useWorkspace();
  const [page, setPage] = useState(1);
  const optOuts = useLive(() => get("/whatsapp/opt-outs", { page }), [page]);
  const remove = (number) => confirm({
    title: t("optOuts.remove.title", { number: phone(number) }),
    text: t("optOuts.remove.text"),
    verb: t("optOuts.remove"),
    action: () => api("DELETE", path`/whatsapp/opt-outs/${phone(number)}`),
  });
  const row = ({ number, source, created_at: at }) => html`
    <li key=${number} class="opt-out">
      <div><strong>${phone(number)}</strong><p class="hint">${t(`optOuts.${source}`)} · ${clock.moment(at)}</p></div>
      ${can("MESSAGE_DELETE") && html`<${Button} look="quiet" icon="trash" label=${t("optOuts.remove")} onClick=${() => remove(number)} />`}
    </li>`;
  const empty = html`<${Empty} icon="check" title=${t("optOuts.empty")} />`;
  return html`
    <${List} from=${optOuts} label=${t("settings.optOuts")} row=${row} empty=${empty} onPage=${setPage} />
    ${can("MESSAGE_UPDATE") && html`
      <div class="form-foot"><div class="actions"><${Button} icon="plus" onClick=${() => openDialog(AddDialog)}>${t("optOuts.add")}<//></div></div>`}`;
}

function AddDialog({ close }) {
  const [{ number }, bind] = useFields({ number: "" });
  return html`
    <${Dialog} title=${t("optOuts.add")} close=${close} size="narrow">
      <${Form} submit=${() => api("PUT", path`/whatsapp/opt-outs/${number.trim()}`).then(close)} verb=${t("action.save")}>
        <${Input} label=${t("form.number")} hint=${t("optOuts.add.hint")} type="tel" required data-first ...${bind("number")} />
      <//>
    <//>`;
}
