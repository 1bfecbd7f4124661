import { api } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Input, NumberInput, Pair, Switch, Weekdays } from "../../ui/fields.js";
import { Form, useFields } from "../../ui/form.js";
import { listOf, useSaving } from "./saving.js";

const OFFICE_HOURS = { days: ["mon", "tue", "wed", "thu", "fri"], from: "09:00", to: "18:00" };
const LONGEST_GAP_SECONDS = 86_400;
// A comma or a dot inside a number is refused: "1,000" would otherwise be read as two days.
const CAPS_PATTERN = String.raw`\s*[1-9]\d*(,?\s+[1-9]\d*)*\s*`;

function valuesOf(saved) {
  const { days, from, to } = saved.send_window ?? OFFICE_HOURS;
  return {
    enabled: saved.whatsapp_queue_enabled,
    pauseOnDisconnect: saved.whatsapp_pause_on_disconnect,
    least: saved.whatsapp_delay_min,
    most: saved.whatsapp_delay_max,
    hasWindow: Boolean(saved.send_window),
    days,
    // A time input cannot show 24:00.
    from: from.replace("24:00", "00:00"),
    to: to.replace("24:00", "00:00"),
    cap: saved.daily_cap ?? "",
    warmUp: saved.warm_up?.join(", ") ?? "",
  };
}

function bodyOf({ days, from, to, ...values }) {
  const warmUp = listOf(values.warmUp, /[\s,]/).map(Number);
  return {
    whatsapp_queue_enabled: values.enabled,
    whatsapp_pause_on_disconnect: values.pauseOnDisconnect,
    whatsapp_delay_min: Number(values.least),
    whatsapp_delay_max: Number(values.most),
    send_window: values.hasWindow ? { days, from, to } : null,
    daily_cap: Number(values.cap) || null,
    warm_up: warmUp.length ? warmUp : null,
  };
}

export function QueueForm({ saved }) {
  const { account, clock } = useWorkspace();
  const [values, bind] = useFields(() => valuesOf(saved));
  const save = useSaving(bodyOf(values), (body) => api("PATCH", "/whatsapp/settings", { query: { account_id: account.id }, body }));
  const mayChange = can("MESSAGE_UPDATE");
  const seconds = { required: true, step: "any", max: LONGEST_GAP_SECONDS };
  return html`
    <${Form} submit=${save} verb=${mayChange && t("action.save")}>
      <fieldset class="fields" disabled=${!mayChange}>
        <${Switch} label=${t("settings.enabled")} hint=${t("settings.enabled.hint")} ...${bind("enabled")} />
        <${Switch} label=${t("settings.pauseOnDisconnect")} hint=${t("settings.pauseOnDisconnect.hint")} ...${bind("pauseOnDisconnect")} />
        <div class="group"><h3>${t("settings.gap")}</h3><p class="hint">${t("settings.gap.hint")}</p></div>
        <${Pair}>
          <${NumberInput} label=${t("settings.least")} ...${seconds} ...${bind("least")} />
          <${NumberInput} label=${t("settings.most")} ...${seconds} min=${values.least} ...${bind("most")} />
        <//>
        <div class="group"><h3>${t("settings.limits")}</h3><p class="hint">${t("settings.limits.hint")}</p></div>
        <${Switch} label=${t("settings.window")} hint=${t("zone.field", { zone: clock.zoneName })} ...${bind("hasWindow")} />
        ${values.hasWindow && html`
          <${Weekdays} label=${t("settings.days")} ...${bind("days")} />
          <${Pair}>
            <${Input} type="time" label=${t("settings.from")} required ...${bind("from")} />
            <${Input} type="time" label=${t("settings.to")} hint=${values.to <= values.from ? t("settings.nextDay") : undefined} required ...${bind("to")} />
          <//>`}
        <${Pair}>
          <${NumberInput} label=${t("settings.cap")} hint=${t("settings.cap.hint")} min="1" ...${bind("cap")} />
          <${Input} label=${t("settings.warmUp")} hint=${t("settings.warmUp.hint")} pattern=${CAPS_PATTERN}
            title=${t("settings.warmUp.hint")} ...${bind("warmUp")} />
        <//>
      </fieldset>
    <//>`;
}
