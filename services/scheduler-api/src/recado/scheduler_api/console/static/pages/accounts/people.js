// Who may send on an account: its members, and its owner.

import { api, ApiError } from "../../core/api.js";
import { readIf } from "../../core/changes.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Dialog } from "../../ui/dialog.js";
import { Input, TextArea } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { toast } from "../../ui/toasts.js";
import { findAccount, routeOf } from "./accounts.js";

function saved(account, close) {
  close();
  toast(t("settings.queue.saved", { account: account.id }));
}

export function MembersDialog({ account, close }) {
  const form = useForm({ memberUserIds: account.memberUserIds.join("\n") }, (values) => {
    const members = [...new Set(values.memberUserIds.split("\n").map((id) => id.trim()).filter(Boolean))];
    const hasThem = ({ ownerUserId, memberUserIds }) =>
      memberUserIds.every((id) => members.includes(id)) && members.every((id) => id === ownerUserId || memberUserIds.includes(id));
    return {
      async send() {
        // A PUT that named an earlier owner would cancel the present one's jobs.
        const current = await findAccount(account.id);
        if (!current) throw new ApiError("accountNotFound", { statusCode: 404 });
        const { gateway, instance, ownerUserId } = current;
        return api("PUT", routeOf(account), { body: { gateway, instance, ownerUserId, memberUserIds: members } });
      },
      findOut: readIf(() => findAccount(account.id), (found) => found && hasThem(found)),
      done: () => saved(account, close),
    };
  });
  return html`
    <${Dialog} title=${t("accounts.members.title", { account: account.id })}>
      <${Form} form=${form} verb=${t("action.save")}>
        <${TextArea} label=${t("accounts.members")} hint=${t("accounts.members.hint")} data-first ...${form.bind("memberUserIds")} />
      <//>
    <//>`;
}

export function TransferDialog({ account, close }) {
  const form = useForm({ ownerUserId: "" }, (values) => {
    const ownerUserId = values.ownerUserId.trim();
    return {
      send: () => api("POST", `${routeOf(account)}/transfer`, { body: { ownerUserId } }),
      findOut: readIf(() => findAccount(account.id), (found) => found?.ownerUserId === ownerUserId),
      done: () => saved(account, close),
    };
  });
  return html`
    <${Dialog} title=${t("accounts.transfer.title", { account: account.id })}>
      <${Form} form=${form} verb=${t("accounts.transfer")}>
        <p>${t("accounts.transfer.text")}</p>
        <${Input} label=${t("accounts.transfer.owner")} hint=${t("accounts.owner.hint")} required maxlength="128" data-first ...${form.bind("ownerUserId")} />
      <//>
    <//>`;
}
