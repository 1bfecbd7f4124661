import { html } from "../../core/preact.js";
import { readNumber, writeNumber } from "../../core/typing.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Input, NumberInput, optionsOf, Pair, Select, Switch, TextArea } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { CountryField } from "../../ui/options.js";
import { ClosedDatesField, readDays, writeDays } from "./closed-dates.js";
import { only, saving, Unsaved } from "./saving.js";

const FIGURES = ["minLeadTimeMinutes", "maxHorizonDays", "maxPendingPerTicket", "maxPendingPerAgent"];
const POLICIES = ["onTicketResolved", "onOwnerInactive"];
const apiNameOf = (rule) => `scheduledMessages.${rule}`;

function valuesOf({ timezone, defaultCountry, optOutKeywords, closedDates, receiveMessages, scheduledMessages: rules }) {
  return {
    ...rules,
    ...Object.fromEntries(FIGURES.map((name) => [name, writeNumber(rules[name])])),
    cancelledSystemMessage: rules.cancelledSystemMessage ?? "",
    timezone: timezone ?? "",
    defaultCountry: defaultCountry ?? "",
    optOutKeywords: optOutKeywords.join(", "),
    closedDates: writeDays(closedDates),
    receiveMessages,
  };
}

function bodyOf({ timezone, defaultCountry, optOutKeywords, closedDates, receiveMessages, ...typedRules }, touched) {
  const keywords = optOutKeywords.split(/[,;]/).map((word) => word.trim()).filter(Boolean);
  const rules = {
    ...typedRules,
    ...Object.fromEntries(FIGURES.map((name) => [name, readNumber(typedRules[name], apiNameOf(name))])),
    cancelledSystemMessage: typedRules.cancelledSystemMessage.trim() || null,
  };
  const general = {
    timezone: timezone || null,
    defaultCountry: defaultCountry || null,
    optOutKeywords: keywords,
    closedDates: readDays(closedDates),
    receiveMessages,
  };
  return { ...only(general, touched), scheduledMessages: only(rules, touched) };
}

function zoneOptions(current) {
  const zones = new Set([...Intl.supportedValuesOf("timeZone"), "UTC", current].filter(Boolean).sort());
  return [["", t("form.notSet")], ...[...zones].map((zone) => [zone, zone.replaceAll("_", " ")])];
}

export function TenantForm() {
  const { settings, showSettings } = useWorkspace();
  const form = useForm(valuesOf(settings), (values, touched) => saving({
    route: "/settings",
    body: bodyOf(values, touched),
    show: showSettings,
    savedText: t("settings.tenant.saved"),
  }));
  const { values, bind } = form;
  const bindRule = (name) => bind(name, apiNameOf(name));
  const policies = optionsOf("policy", ["cancel", "send"]);
  return html`
    <${Form} form=${form} verb=${t("action.save")} beside=${html`<${Unsaved} form=${form} />`}>
      <${Pair}>
        <${Select} label=${t("rules.timezone")} options=${zoneOptions(values.timezone)} ...${bind("timezone")} />
        <${CountryField} ...${bind("defaultCountry")} />
      <//>
      <${ClosedDatesField} ...${bind("closedDates")} />
      <${Input} label=${t("rules.keywords")} hint=${t("rules.keywords.hint")} ...${bind("optOutKeywords")} />
      <${Switch} label=${t("rules.receive")} hint=${t("rules.receive.hint")} ...${bind("receiveMessages")} />
      <div class="group"><h3>${t("page.scheduled")}</h3></div>
      <${Switch} label=${t("rules.enabled")} hint=${t("rules.enabled.hint")} ...${bindRule("enabled")} />
      <${Switch} label=${t("rules.allowNotes")} ...${bindRule("allowNotes")} />
      <${Pair}>
        ${FIGURES.map((name) => html`<${NumberInput} label=${t(`rules.${name}`)} required ...${bindRule(name)} />`)}
        ${POLICIES.map((name) => html`<${Select} label=${t(`rules.${name}`)} options=${policies} ...${bindRule(name)} />`)}
      <//>
      <${TextArea} label=${t("rules.systemMessage")} hint=${t("rules.systemMessage.hint")} rows="2" ...${bindRule("cancelledSystemMessage")} />
    <//>`;
}
