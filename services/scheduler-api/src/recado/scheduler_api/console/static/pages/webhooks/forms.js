// Adds or edits an endpoint. Neither dialog keeps a draft, because a URL may hold the receiver's own token.

import { api, refusal } from "../../core/api.js";
import { showRecord } from "../../core/live.js";
import { html, useMemo } from "../../core/preact.js";
import { userId } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Dialog, openDialog } from "../../ui/dialog.js";
import { Choice, Input, optionsOf, Ticks } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { only, saving } from "../settings/saving.js";
import { ENDPOINTS, listEndpoints, routeOf } from "./endpoints.js";
import { EVENT_TYPES } from "./event-types.js";
import { SecretDialog } from "./secret.js";

const valuesOf = ({ url, events }) => ({ url, "events.which": events ? "some" : "all", events: events ?? [] });

function bodyOf({ url, "events.which": which, events }) {
  if (which === "some" && !events.length) throw refusal("required", "events");
  return { url: url.trim(), events: which === "some" ? events : null };
}

/** Creating takes no Idempotency-Key, so a try whose answer was lost is known only by its new endpoint in the list. */
export function AddDialog({ knownIds, close }) {
  const unanswered = useMemo(() => new Set(), []);
  const isOurs = ({ id, url, created_by: maker }) => !knownIds.includes(id) && maker === userId && unanswered.has(url);
  const findOut = async () => (await listEndpoints()).find(isOurs);

  async function send(body) {
    // An earlier try may have arrived since the last look, and a second endpoint would get every event again.
    const earlier = unanswered.size > 0 && (await findOut());
    if (earlier) return earlier;
    return api("POST", ENDPOINTS, { body }).catch((error) => {
      if (!error.refused) unanswered.add(body.url);
      throw error;
    });
  }
  function done({ secret, ...endpoint }) {
    close();
    openDialog(SecretDialog, { endpoint, secret, isNew: true });
  }
  const form = useForm(valuesOf({ url: "" }), (values) => {
    const body = bodyOf(values);
    return { send: () => send(body), findOut, done };
  });
  return html`
    <${Dialog} title=${t("webhooks.add")} size="wide">
      <${Form} form=${form} verb=${t("webhooks.add.verb")}><${Fields} form=${form} /><//>
    <//>`;
}

export function EditDialog({ endpoint, close }) {
  function show(stored) {
    close();
    showRecord(stored);
  }
  const form = useForm(valuesOf(endpoint), (values, touched) => saving({
    route: routeOf(endpoint),
    body: only(bodyOf(values), touched),
    show,
    savedText: t("webhooks.saved"),
  }));
  return html`
    <${Dialog} title=${t("webhooks.edit.title")} size="wide">
      <${Form} form=${form} verb=${t("action.save")}><${Fields} form=${form} /><//>
    <//>`;
}

function Fields({ form: { values, bind } }) {
  const { settings } = useWorkspace();
  const { fault, ...events } = bind("events");
  const takesAll = values["events.which"] === "all";
  const hint = /^\s*http:/i.test(values.url) ? t("webhooks.url.plain") : t("webhooks.url.hint");
  return html`
    <${Input} label=${t("webhooks.url")} hint=${hint} inputmode="url" placeholder="https://" required maxlength="2048" data-first ...${bind("url")} />
    <${Choice} label=${t("webhooks.events")} options=${optionsOf("webhooks.events", ["all", "some"])} ...${bind("events.which")} />
    ${!settings.receiveMessages && (takesAll || events.value.includes("MessageReceived")) && html`<p class="hint">${t("webhooks.notReceiving")}</p>`}
    ${!takesAll && html`
      <div class="fields event-types">
        ${Object.entries(EVENT_TYPES).map(([group, types], index) => html`
          <${Ticks} label=${t(`eventGroup.${group}`)} options=${types.map((type) => [type, type])} fault=${index === 0 && fault} ...${events} />`)}
      </div>`}`;
}
