// Adds or changes a gateway. The dialog has no `draftName`, so the browser never stores a credential.

import { api, present, refusal } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Dialog, openDialog } from "../../ui/dialog.js";
import { Choice, Input, optionsOf } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { Notice } from "../../ui/notice.js";
import { toast } from "../../ui/toasts.js";
import { routeOf } from "./gateways.js";
import { MetaDialog } from "./meta.js";

const GATEWAY_ID = /^[A-Za-z0-9][\w.-]{0,63}$/;
// A browser does not keep a password's field to restore a tab, and does not fill in a new one.
const SECRET = { type: "password", autocomplete: "new-password", required: true, maxlength: 4096 };
const ADDRESS = { inputmode: "url", placeholder: "https://", maxlength: 2048 };
const FIELDS = {
  evolution: { url: { ...ADDRESS, required: true }, key: SECRET },
  cloud: { businessAccountId: { required: true, maxlength: 128 }, accessToken: SECRET, appSecret: SECRET, url: ADDRESS },
};

// Each provider has values of its own, so that Meta's token never goes to an address typed for another.
const keyOf = (provider, name) => `${provider} ${name}`;

function valuesOf({ id = "", provider = "evolution", tenantId, ...stored } = {}) {
  const valueOf = (owner, name) => [keyOf(owner, name), (owner === provider && stored[name]) || ""];
  const fields = Object.entries(FIELDS).flatMap(([owner, names]) => Object.keys(names).map((name) => valueOf(owner, name)));
  return { id, provider, tenantId: tenantId ?? "", ...Object.fromEntries(fields) };
}

function bodyOf({ provider, tenantId, ...values }) {
  const fields = Object.keys(FIELDS[provider]).map((name) => [name, values[keyOf(provider, name)].trim()]);
  return Object.fromEntries(present({ provider, tenantId: tenantId.trim(), ...Object.fromEntries(fields) }));
}

/** Changes `gateway`, or else adds one whose id is not among `knownIds`. */
export function GatewayDialog({ gateway, knownIds = [], close }) {
  function done(saved) {
    close();
    if (saved.verifyToken) openDialog(MetaDialog, { gateway: saved });
    else toast(t("gateways.saved", { id: saved.id }));
  }
  const form = useForm(valuesOf(gateway), (values) => {
    const id = values.id.trim();
    if (!GATEWAY_ID.test(id)) throw refusal("notAGatewayId", "id");
    // The API would replace that gateway, and its accounts would send through this one.
    if (knownIds.includes(id)) throw refusal("idInUse", "id");
    // No read shows whether the credentials were stored, and it is safe to save them again.
    return { send: () => api("PUT", routeOf({ id }), { body: bodyOf(values) }), findOut: async () => null, done };
  });
  const { values: { provider }, bind } = form;
  const input = ([name, attributes]) => html`
    <${Input} key=${keyOf(provider, name)} label=${t(`gateways.${name}`)} hint=${t(`gateways.${name}.${provider}`)} ...${attributes}
      ...${bind(keyOf(provider, name), name)} />`;
  return html`
    <${Dialog} title=${gateway ? t("gateways.edit.title", { id: gateway.id }) : t("gateways.add")}>
      <${Form} form=${form} verb=${t("action.save")}>
        ${!gateway && html`
          <${Input} label=${t("gateways.id")} hint=${t("gateways.id.hint")} required maxlength="64" data-first ...${bind("id")} />
          <${Choice} label=${t("gateways.provider")} options=${optionsOf("provider", Object.keys(FIELDS))} ...${bind("provider")} />`}
        <${Notice} tone="info">${t("gateways.credentials")}<//>
        ${Object.entries(FIELDS[provider]).map(input)}
        <${Input} label=${t("gateways.tenantId")} hint=${t("gateways.tenantId.hint")} maxlength="128" ...${bind("tenantId")} />
      <//>
    <//>`;
}
