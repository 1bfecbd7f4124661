// Exports or erases one contact. No draft here has a name, so the browser never stores the number.

import { api, getFile, path } from "../../core/api.js";
import { saveAs } from "../../core/files.js";
import { html, useState } from "../../core/preact.js";
import { readPhone } from "../../core/typing.js";
import { t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { confirm } from "../../ui/dialog.js";
import { Input } from "../../ui/fields.js";
import { Form, isAbout, useForm } from "../../ui/form.js";
import { Notice } from "../../ui/notice.js";
import { toast } from "../../ui/toasts.js";

export function ContactForm() {
  const form = useForm({ number: "" });
  const [outcome, setOutcome] = useState();

  async function download() {
    const number = readPhone(form.values.number, "number");
    // The browser lists its downloads by name, so the name leaves the number out.
    saveAs(await getFile(path`/contacts/${number}/export`), `${t("export.fileName")}.json`);
    toast(t("export.done", { number }));
  }

  function askToErase() {
    form.setError(undefined);
    const number = readPhone(form.values.number, "number");
    let wasCutOff = false;
    async function erase() {
      try {
        return await api("DELETE", path`/contacts/${number}`);
      } catch (error) {
        if (isAbout(error, "number")) {
          close();
          // The field can take the focus only once the dialog has gone.
          setTimeout(() => form.setError(error));
        } else if (!error.refused) {
          wasCutOff = true;
          // This stays on the page for a user who leaves the dialog before the answer comes.
          setOutcome({ tone: "warn", text: t("erase.unfinished", { number }) });
        }
        throw error;
      }
    }
    function done({ erased: count }) {
      form.undo();
      // A repeat counts only what the earlier try had left.
      const key = wasCutOff ? "erase.done.uncounted" : count ? "erase.done" : "erase.done.none";
      setOutcome({ tone: wasCutOff || count ? "good" : "info", text: t(key, { number, count }) });
    }
    const close = confirm({
      title: t("erase.title", { number }),
      text: html`<strong>${t("erase.final")}</strong>`,
      verb: t("erase.verb"),
      // Asking again is safe, and is also what finishes an erasure that was cut off.
      change: { send: erase, findOut: erase, done },
      children: html`<${Consequences} />`,
    });
  }

  const eraseButton = html`<${Button} icon="trash" disabled=${form.busy} onClick=${() => form.run(askToErase)}>${t("erase.open")}<//>`;
  return html`
    <${Form} form=${form} verb=${t("export.verb")} instead=${download} beside=${eraseButton}>
      <${Input} label=${t("form.number")} hint=${t("form.number.hint")} type="tel" required maxlength="128" ...${form.bind("number")} />
      <div class="outcome" role="status">${outcome && html`<${Notice} tone=${outcome.tone}>${outcome.text}<//>`}</div>
    <//>`;
}

function Consequences() {
  const part = (heading, items) => html`<div><h3>${heading}</h3><ul class="points">${items.map((item) => html`<li>${item}</li>`)}</ul></div>`;
  return html`
    ${part(t("erase.goes"), [t("erase.goes.data"), t("erase.goes.received"), t("erase.goes.tickets"), t("erase.goes.waiting")])}
    ${part(t("erase.stays"), [t("erase.stays.optOut"), t("erase.stays.records"), t("erase.stays.copies")])}`;
}
