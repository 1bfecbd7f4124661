import { api, get } from "../../core/api.js";
import { aboutAccount, showRecord, useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { Dialog } from "../../ui/dialog.js";
import { Switch } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { toast } from "../../ui/toasts.js";

export function RetryDialog({ campaign: opened, route, close }) {
  const campaign = useLive(() => get(route), [], aboutAccount(opened.account_id)).data ?? opened;
  const { failed, unconfirmed } = campaign;
  const countFor = (values) => (values.include_unconfirmed ? failed : failed - unconfirmed);
  const form = useForm({ include_unconfirmed: false }, (body) => ({
    send: (key) => api("POST", `${route}/retry`, { body, key }),
    done(record) {
      close();
      showRecord(record);
      const left = countFor(body) - record.retried;
      const retried = t("campaign.retried", { count: record.retried });
      toast(left > 0 ? `${retried} ${t("campaign.notRetried", { count: left })}` : retried, left > 0 ? "warn" : "good");
    },
  }));
  const count = countFor(form.values);
  const back = html`<${Button} disabled=${form.busy} onClick=${close}>${t("action.back")}<//>`;
  return html`
    <${Dialog} title=${t("campaign.retry")} ofAccount size="narrow">
      <${Form} form=${form} verb=${count > 0 && t("retry.verb")} beside=${back}>
        <p>${t("campaign.retry.text", { count })}</p>
        ${unconfirmed > 0 && html`
          <${Switch} label=${t("campaign.retry.unconfirmed", { count: unconfirmed })} hint=${t("campaign.retry.risk")}
            ...${form.bind("include_unconfirmed")} />`}
      <//>
    <//>`;
}
