// Binds an account, or moves it. Both are one PUT, which cancels the owner's jobs if it names
// another owner. So each form reads the account again just before it writes.

import { api, ApiError, refusal } from "../../core/api.js";
import { readIf } from "../../core/changes.js";
import { useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { can, tenantId, userId } from "../../core/session.js";
import { t } from "../../core/words.js";
import { Dialog } from "../../ui/dialog.js";
import { Input, Select, Switch } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { toast } from "../../ui/toasts.js";
import { listGateways } from "../gateways/gateways.js";
import { findAccount, routeOf } from "./accounts.js";

const DEFAULT_GATEWAY = "default";

/** Those that the tenant may bind to. It is undefined while they are unknown, and the id is then typed. */
function useGateways() {
  const { data } = useLive(async () => (can("GATEWAY_ADMIN") ? listGateways() : undefined), []);
  return data?.filter((gateway) => [null, tenantId].includes(gateway.tenantId));
}

const mayCreateAt = (gateways, id) => gateways?.find((gateway) => gateway.id === id)?.abilities.pairing ?? true;
const placeOf = ({ gateway, instance }) => ({ gateway: gateway.trim(), instance: instance.trim() });
const has = (account, fields) => Object.entries(fields).every(([name, value]) => account?.[name] === value);

export function BindDialog({ close }) {
  const gateways = useGateways();
  const gateway = gateways?.length && !gateways.some(({ id }) => id === DEFAULT_GATEWAY) ? gateways[0].id : DEFAULT_GATEWAY;
  const form = useForm({ id: "", ownerUserId: userId, gateway, instance: "", create: false }, (values) => {
    const id = values.id.trim();
    // A browser would read these as steps in the path.
    if (/^\.\.?$|\//.test(id)) throw refusal("invalidValue", "id");
    const binding = { ...placeOf(values), ownerUserId: values.ownerUserId.trim() };
    return {
      async send() {
        const existing = await findAccount(id);
        if (existing && !has(existing, binding)) throw refusal("idInUse", "id");
        return api("PUT", routeOf({ id }), { body: { ...binding, create: values.create && mayCreateAt(gateways, binding.gateway) } });
      },
      findOut: readIf(() => findAccount(id), (found) => has(found, binding)),
      done() {
        close();
        toast(t("accounts.bound", { account: id }));
      },
    };
  });
  return html`
    <${Dialog} title=${t("accounts.bind")}>
      <${Form} form=${form} verb=${t("accounts.bind.verb")}>
        <${Input} label=${t("accounts.id")} hint=${t("accounts.id.hint")} required maxlength="128" data-first ...${form.bind("id")} />
        <${Input} label=${t("accounts.owner")} hint=${t("accounts.owner.hint")} required maxlength="128" ...${form.bind("ownerUserId")} />
        <${PlaceFields} form=${form} gateways=${gateways} />
      <//>
    <//>`;
}

export function MoveDialog({ account, close }) {
  const gateways = useGateways();
  const form = useForm({ ...placeOf(account), create: false }, (values) => {
    const place = placeOf(values);
    return {
      async send() {
        const current = await findAccount(account.id);
        if (!current) throw new ApiError("accountNotFound", { statusCode: 404 });
        // The members stay as they are when they are left out.
        const body = { ...place, ownerUserId: current.ownerUserId, create: values.create && mayCreateAt(gateways, place.gateway) };
        return api("PUT", routeOf(account), { body });
      },
      findOut: readIf(() => findAccount(account.id), (found) => has(found, place)),
      done() {
        close();
        toast(t("accounts.moved", { account: account.id, ...place }));
      },
    };
  });
  return html`
    <${Dialog} title=${t("accounts.move.title", { account: account.id })}>
      <${Form} form=${form} verb=${t("accounts.move")}>
        <p>${t("accounts.move.text")}</p>
        <${PlaceFields} form=${form} gateways=${gateways} />
      <//>
    <//>`;
}

function PlaceFields({ form: { values, bind }, gateways }) {
  const gateway = { label: t("accounts.gateway"), required: true, ...bind("gateway") };
  const options = gateways?.map(({ id, provider }) => [id, `${id} · ${t(`provider.${provider}`)}`]);
  const provider = gateways?.find(({ id }) => id === values.gateway)?.provider;
  return html`
    ${provider
      ? html`<${Select} options=${options} ...${gateway} />`
      : html`<${Input} hint=${t("accounts.gateway.hint")} maxlength="64" ...${gateway} />`}
    <${Input} label=${t("accounts.instance")} hint=${t(`accounts.instance.${provider ?? "any"}`)} required maxlength="128" ...${bind("instance")} />
    ${mayCreateAt(gateways, values.gateway) && html`<${Switch} label=${t("accounts.create")} hint=${t("accounts.create.hint")} ...${bind("create")} />`}`;
}
