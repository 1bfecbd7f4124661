import { api, get, path, refusal } from "../../core/api.js";
import { useLive, usePolling } from "../../core/live.js";
import { html, useState } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { readPhone } from "../../core/typing.js";
import { contactOf, phone, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { confirm, Dialog, openDialog } from "../../ui/dialog.js";
import { Input } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { List, Search } from "../../ui/list.js";
import { Empty } from "../../ui/states.js";
import { toast } from "../../ui/toasts.js";

// A contact may opt out through a colleague's account, and no frame tells this user of it.
const READ_AGAIN_MS = 3000;

const listed = async (number) => (await get("/whatsapp/opt-outs", { number })).results[0];

export function OptOuts() {
  const { clock } = useWorkspace();
  const [asked, setAsked] = useState({ page: 1, search: "" });
  const optOuts = useLive(() => get("/whatsapp/opt-outs", asked), [asked]);
  usePolling(optOuts, READ_AGAIN_MS);
  const remove = (entry) => confirm({
    title: t("optOuts.remove.title", { number: phone(entry.number) }),
    text: t("optOuts.remove.text"),
    verb: t("optOuts.remove"),
    change: {
      send: () => api("DELETE", path`/whatsapp/opt-outs/${phone(entry.number)}`),
      findOut: async () => !(await listed(phone(entry.number))) && entry,
      done: () => toast(t("optOuts.removed", { number: phone(entry.number) })),
    },
  });
  const row = (entry, at) => html`
    <li key=${entry.number ?? at} class="opt-out">
      <div>
        <strong>${contactOf(entry)}</strong>
        <p class="hint">${t(`optOuts.${entry.source}`)} · ${clock.moment(entry.created_at)}</p>
        ${!entry.number && html`<p class="hint">${t("optOuts.erased")}</p>`}
      </div>
      ${entry.number && can("MESSAGE_DELETE") && html`<${Button} look="quiet" icon="trash" label=${t("optOuts.remove")} onClick=${() => remove(entry)} />`}
    </li>`;
  const empty = html`<${Empty} icon=${asked.search ? "search" : "check"} title=${asked.search ? t("optOuts.noMatch") : t("optOuts.empty")} />`;
  return html`
    <div class="toolbar">
      <${Search} value=${asked.search} set=${(search) => setAsked({ page: 1, search })} label=${t("queue.search")} />
      ${can("MESSAGE_UPDATE") && html`<${Button} icon="plus" onClick=${() => openDialog(AddOptOutDialog)}>${t("optOuts.add")}<//>`}
      ${can("MESSAGE_DELETE") && html`<${Button} icon="trash" onClick=${() => openDialog(LiftOptOutDialog)}>${t("optOuts.lift")}<//>`}
    </div>
    <${List} from=${optOuts} label=${t("settings.optOuts")} row=${row} empty=${empty} onPage=${(page) => setAsked({ ...asked, page })} />`;
}

AddOptOutDialog.draftName = "optOuts.add";
export function AddOptOutDialog({ close }) {
  const form = useForm({ number: "" }, (values) => {
    const number = readPhone(values.number, "number");
    return {
      send: () => api("PUT", path`/whatsapp/opt-outs/${number}`),
      findOut: () => listed(number),
      done(entry) {
        close();
        toast(t("optOuts.added", { number: entry.number ? phone(entry.number) : number }));
      },
    };
  });
  return html`
    <${Dialog} title=${t("optOuts.add")} size="narrow">
      <${Form} form=${form} verb=${t("action.save")}>
        <${Input} label=${t("form.number")} hint=${t("optOuts.add.hint")} type="tel" required maxlength="128" data-first ...${form.bind("number")} />
      <//>
    <//>`;
}

/** It keeps no draft, because the number may be an erased contact's. */
function LiftOptOutDialog({ close }) {
  const form = useForm({ number: "" }, (values) => {
    const number = readPhone(values.number, "number");
    const besideTheField = (error) => Promise.reject(error.code === "notFound" ? refusal("notOptedOut", "number") : error);
    return {
      send: () => api("DELETE", path`/whatsapp/opt-outs/${number}`).catch(besideTheField),
      findOut: async () => !(await listed(number)) && {},
      done(entry) {
        close();
        toast(t("optOuts.removed", { number: entry.number ? phone(entry.number) : number }));
      },
    };
  });
  return html`
    <${Dialog} title=${t("optOuts.lift")} size="narrow">
      <${Form} form=${form} verb=${t("optOuts.remove")} look="danger">
        <${Input} label=${t("form.number")} hint=${t("optOuts.lift.hint")} type="tel" required maxlength="128" data-first ...${form.bind("number")} />
      <//>
    <//>`;
}
