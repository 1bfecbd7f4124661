import { html } from "../../core/preact.js";
import { isOnlyMemberOf, mayControl } from "../../core/session.js";
import { readNumber, readNumbers, writeNumber } from "../../core/typing.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Input, More, NumberInput, Pair, Switch, Weekdays } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { Notice } from "../../ui/notice.js";
import { only, saving, Unsaved } from "./saving.js";

const OFFICE_HOURS = { days: ["mon", "tue", "wed", "thu", "fri"], from: "09:00", to: "18:00" };

function valuesOf(saved) {
  const { days, from, to } = saved.send_window ?? OFFICE_HOURS;
  return {
    ...saved,
    whatsapp_delay_min: writeNumber(saved.whatsapp_delay_min),
    whatsapp_delay_max: writeNumber(saved.whatsapp_delay_max),
    messages_per_second: writeNumber(saved.messages_per_second),
    "send_window.on": Boolean(saved.send_window),
    "send_window.days": days,
    // A time input cannot show 24:00.
    "send_window.from": from.replace("24:00", "00:00"),
    "send_window.to": to.replace("24:00", "00:00"),
    daily_cap: writeNumber(saved.daily_cap),
    warm_up: saved.warm_up?.map(writeNumber).join(", ") ?? "",
  };
}

function settingsOf(values) {
  const { "send_window.on": hasWindow, "send_window.days": days, "send_window.from": from, "send_window.to": to } = values;
  const seconds = (name) => readNumber(values[name], name, { whole: false });
  const warmUp = readNumbers(values.warm_up, "warm_up");
  return {
    whatsapp_queue_enabled: values.whatsapp_queue_enabled,
    whatsapp_pause_on_disconnect: values.whatsapp_pause_on_disconnect,
    host_handles_replies: values.host_handles_replies,
    whatsapp_delay_min: seconds("whatsapp_delay_min"),
    whatsapp_delay_max: seconds("whatsapp_delay_max"),
    messages_per_second: readNumber(values.messages_per_second, "messages_per_second"),
    send_window: hasWindow ? { days, from, to } : null,
    daily_cap: readNumber(values.daily_cap, "daily_cap"),
    warm_up: warmUp.length ? warmUp : null,
  };
}

export function QueueForm({ saved, show }) {
  const { account, clock } = useWorkspace();
  const form = useForm(valuesOf(saved), (values, touched) => saving({
    route: "/whatsapp/settings",
    query: { account_id: account.id },
    body: only(settingsOf(values), touched),
    show,
    savedText: t("settings.queue.saved", { account: account.id }),
  }));
  const { values, bind } = form;
  const mayChange = mayControl(account);
  const closesNextDay = values["send_window.to"] <= values["send_window.from"];
  return html`
    <${Form} form=${form} readOnly=${!mayChange} verb=${mayChange && t("action.save")} beside=${mayChange && html`<${Unsaved} form=${form} />`}>
      ${isOnlyMemberOf(account) && html`<${Notice} tone="info">${t("reason.ownerOnly")}<//>`}
      <${Switch} label=${t("settings.enabled")} hint=${t("settings.enabled.hint")} ...${bind("whatsapp_queue_enabled")} />
      <${Switch} label=${t("settings.pauseOnDisconnect")} hint=${t("settings.pauseOnDisconnect.hint")} ...${bind("whatsapp_pause_on_disconnect")} />
      <div class="group"><h3>${t("settings.gap")}</h3><p class="hint">${t("settings.gap.hint")}</p></div>
      <${Pair}>
        <${NumberInput} label=${t("settings.least")} required inputmode="decimal" ...${bind("whatsapp_delay_min")} />
        <${NumberInput} label=${t("settings.most")} required inputmode="decimal" ...${bind("whatsapp_delay_max")} />
      <//>
      ${account.abilities.severalCalls && html`
        <${Pair}><${NumberInput} label=${t("settings.rate")} hint=${t("settings.rate.hint")} required ...${bind("messages_per_second")} /><//>`}
      <div class="group"><h3>${t("settings.limits")}</h3><p class="hint">${t("settings.limits.hint")}</p></div>
      <${Switch} label=${t("settings.window")} hint=${t("zone.field", { zone: clock.zoneName })} ...${bind("send_window.on")} />
      ${values["send_window.on"] && html`
        <${Weekdays} label=${t("settings.days")} ...${bind("send_window.days")} />
        <${Pair}>
          <${Input} type="time" label=${t("settings.from")} required ...${bind("send_window.from")} />
          <${Input} type="time" label=${t("settings.to")} hint=${closesNextDay && t("settings.nextDay")} required ...${bind("send_window.to")} />
        <//>`}
      <${Pair}>
        <${NumberInput} label=${t("settings.cap")} hint=${t("settings.cap.hint")} ...${bind("daily_cap")} />
        <${Input} label=${t("settings.warmUp")} hint=${t("settings.warmUp.hint")} ...${bind("warm_up")} />
      <//>
      <${More} open=${saved.host_handles_replies || undefined}>
        <${Switch} label=${t("settings.hostReplies")} hint=${t("settings.hostReplies.hint")} ...${bind("host_handles_replies")} />
      <//>
    <//>`;
}
