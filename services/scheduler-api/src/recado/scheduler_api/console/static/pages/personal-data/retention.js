import { get, refusal } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { readNumber, writeNumber } from "../../core/typing.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { confirm } from "../../ui/dialog.js";
import { NumberInput } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { saving, Unsaved } from "../settings/saving.js";

const FIELD = "retentionDays";
const MOST_DAYS = 36_500;
const MUST_ASK = Symbol();

/** It takes only whole days, so that a 1.000 meant as a thousand is never read as one. */
function readDays(text) {
  const days = readNumber(text, FIELD);
  if (days === 0) throw refusal("belowLeast", FIELD, { least: 1 });
  if (days > MOST_DAYS) throw refusal("aboveMost", FIELD, { most: MOST_DAYS });
  return days;
}

/** Null is the operator's period, which the console cannot see, and which may be the shorter one. */
const mayDeleteMore = (before, after) => before !== after && (before === null || after === null || after < before);

export function RetentionForm() {
  const { settings, showSettings } = useWorkspace();
  const form = useForm({ [FIELD]: writeNumber(settings[FIELD]) }, (values, touched) => {
    const body = touched.length ? { [FIELD]: readDays(values[FIELD]) } : {};
    const save = saving({ route: "/settings", body, show: showSettings, savedText: t("settings.tenant.saved") });
    // A colleague may have changed the period since this page read it.
    const mustAsk = async () => FIELD in body && mayDeleteMore((await get("/settings"))[FIELD], body[FIELD]);
    return {
      ...save,
      send: async () => ((await mustAsk()) ? MUST_ASK : save.send()),
      cameToNothing: (record) => record === MUST_ASK,
      done: (record) => (record === MUST_ASK ? ask(body[FIELD], save) : save.done(record)),
    };
  });

  function ask(days, save) {
    function done(stored) {
      form.undo();
      save.done(stored);
    }
    confirm({
      title: days ? t("retention.title", { count: days }) : t("retention.default.title"),
      text: html`<strong>${t("retention.final")}</strong>`,
      verb: t("retention.verb"),
      change: { ...save, done },
      children: html`<p>${days ? t("retention.text", { count: days }) : t("retention.default.text")}</p>`,
    });
  }

  return html`
    <${Form} form=${form} verb=${t("action.save")} beside=${html`<${Unsaved} form=${form} />`}>
      <${NumberInput} label=${t("retention.days")} hint=${t("retention.days.hint")} ...${form.bind(FIELD)} />
    <//>`;
}
