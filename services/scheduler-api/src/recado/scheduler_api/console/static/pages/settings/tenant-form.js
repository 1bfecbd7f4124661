import { api } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Input, NumberInput, optionsOf, Pair, Select, Switch, TextArea } from "../../ui/fields.js";
import { Form, useFields } from "../../ui/form.js";
import { CountryField } from "../../ui/options.js";
import { listOf, useSaving } from "./saving.js";

const FIGURES = ["minLeadTimeMinutes", "maxHorizonDays", "maxPendingPerTicket", "maxPendingPerAgent"];
const POLICIES = ["onTicketResolved", "onOwnerInactive"];

function valuesOf({ timezone, defaultCountry, optOutKeywords, scheduledMessages: rules }) {
  return {
    ...rules,
    cancelledSystemMessage: rules.cancelledSystemMessage ?? "",
    timezone: timezone ?? "",
    country: defaultCountry ?? "",
    keywords: optOutKeywords.join(", "),
  };
}

function bodyOf({ timezone, country, keywords, ...rules }) {
  return {
    timezone: timezone || null,
    defaultCountry: country || null,
    optOutKeywords: listOf(keywords, /[,;]/),
    scheduledMessages: {
      ...rules,
      ...Object.fromEntries(FIGURES.map((name) => [name, Number(rules[name])])),
      cancelledSystemMessage: rules.cancelledSystemMessage.trim() || null,
    },
  };
}

function zoneOptions(current) {
  const zones = new Set([...Intl.supportedValuesOf("timeZone"), "UTC", current].filter(Boolean).sort());
  return [["", t("form.notSet")], ...[...zones].map((zone) => [zone, zone.replaceAll("_", " ")])];
}

export function TenantForm({ saved }) {
  const [values, bind] = useFields(() => valuesOf(saved));
  const save = useSaving(bodyOf(values), (body) => api("PATCH", "/settings", { body }), "scheduledMessages");
  const policies = optionsOf("policy", ["cancel", "send"]);
  return html`
    <${Form} submit=${save} verb=${t("action.save")}>
      <${Pair}>
        <${Select} label=${t("rules.timezone")} options=${zoneOptions(values.timezone)} ...${bind("timezone")} />
        <${CountryField} ...${bind("country")} />
      <//>
      <${Input} label=${t("rules.keywords")} hint=${t("rules.keywords.hint")} ...${bind("keywords")} />
      <div class="group"><h3>${t("page.scheduled")}</h3></div>
      <${Switch} label=${t("rules.enabled")} hint=${t("rules.enabled.hint")} ...${bind("enabled")} />
      <${Switch} label=${t("rules.allowNotes")} ...${bind("allowNotes")} />
      <${Pair}>
        ${FIGURES.map((name) => html`
          <${NumberInput} label=${t(`rules.${name}`)} required min=${name === "maxHorizonDays" ? 1 : 0} ...${bind(name)} />`)}
        ${POLICIES.map((name) => html`<${Select} label=${t(`rules.${name}`)} options=${policies} ...${bind(name)} />`)}
      <//>
      <${TextArea} label=${t("rules.systemMessage")} hint=${t("rules.systemMessage.hint")} rows="2" ...${bind("cancelledSystemMessage")} />
    <//>`;
}
