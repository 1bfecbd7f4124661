// Pairs an account's phone, by a QR code or by a code for its number.

import { api, path } from "../../core/api.js";
import { refreshAll, useLive, usePolling } from "../../core/live.js";
import { html, useEffect, useRef, useState } from "../../core/preact.js";
import { mayPair } from "../../core/session.js";
import { t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { Dialog, openDialog } from "../../ui/dialog.js";
import { Choice, Input, optionsOf } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { Problem } from "../../ui/notice.js";
import { toast } from "../../ui/toasts.js";

const ASK_AGAIN_MS = 3000;

export function PairButton({ account, look }) {
  if (!account.abilities.pairing || !mayPair(account)) return null;
  return html`<${Button} look=${look} icon="qr" onClick=${() => openDialog(PairDialog, { id: account.id })}>${t("pairing.verb")}<//>`;
}

/** The gateway's latest answer, which is about `number` if one is given. `onRefused` hears of a bad number. */
function usePairing(id, number, onRefused) {
  // One reader serves every number, so that a new one waits for the request that is under way.
  const wanted = useRef();
  wanted.current = number;
  async function ask() {
    const asked = wanted.current;
    try {
      return { asked, ...(await api("POST", path`/whatsapp/accounts/${id}/pair`, { body: { number: asked } })) };
    } catch (error) {
      if (!asked || error.status !== 400) throw error;
      if (asked === wanted.current) onRefused(error);
      return {};
    }
  }
  const pairing = useLive(ask, []);
  usePolling(pairing, ASK_AGAIN_MS);
  useEffect(() => void (number && pairing.retry()), [number]);
  return pairing;
}

function PairDialog({ id, close }) {
  const form = useForm({ way: "qr", number: "" });
  const [submitted, setSubmitted] = useState();
  const byCode = form.values.way === "code";
  const number = byCode ? submitted : undefined;
  const { data = {}, error } = usePairing(id, number, (refusal) => {
    setSubmitted(undefined);
    form.setError(refusal);
  });
  useEffect(() => {
    if (data.connection !== "open") return;
    close();
    refreshAll();
    toast(t("pairing.done", { account: id }));
  }, [data.connection]);

  // A code that could not be renewed may have expired, so a problem takes its place.
  const shown = error ? html`<${Problem} error=${error} />`
    : !byCode ? html`<${Qr} image=${data.qr} />`
    : number && html`<${Code} code=${data.asked === number && data.pairing_code} />`;
  return html`
    <${Dialog} title=${t("pairing.title", { account: id })} size="narrow">
      <${Form} form=${form} verb=${byCode && t("pairing.getCode")} instead=${() => setSubmitted(form.values.number.trim())}>
        <${Choice} label=${t("pairing.way")} options=${optionsOf("pairing.way", ["qr", "code"])} ...${form.bind("way")} />
        ${byCode && html`<${Input} label=${t("pairing.number")} hint=${t("form.number.hint")} type="tel" required ...${form.bind("number")} />`}
        <div class="pairing" aria-live="polite">${shown}</div>
        <p>${t(`pairing.steps.${form.values.way}`)}</p>
        <p class="hint">${t("pairing.closes")}</p>
      <//>
    <//>`;
}

const Waiting = () => html`<p class="hint"><span class="spinner" />${t("pairing.waiting")}</p>`;
const Qr = ({ image }) => html`<div class="qr">${image ? html`<img src=${image} alt=${t("pairing.qr")} />` : html`<${Waiting} />`}</div>`;
// The phone shows the code's eight characters in two halves.
const Code = ({ code }) => (code ? html`<code class="secret" translate="no">${code.replace(/^(\w{4})(\w{4})$/, "$1-$2")}</code>` : html`<${Waiting} />`);
