// A campaign's list of recipients, which the API is asked to read as soon as it is dropped.

import { api, present, refusal } from "../../core/api.js";
import { explainError } from "../../core/explain.js";
import { inMebibytes, LIST_BYTES } from "../../core/files.js";
import { useSettled } from "../../core/live.js";
import { html, useEffect, useState } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { FileDrop } from "../../ui/file-drop.js";
import { isAbout } from "../../ui/form.js";

const STAND_IN = { name: "-", message: "-", kind: "individual", allow_repeats: true, dry_run: true };

export function postCampaign(fields, options) {
  const body = new FormData();
  for (const [name, value] of present(fields)) body.set(name, typeof value === "object" && !(value instanceof File) ? JSON.stringify(value) : value);
  if (!fields.template) body.set("message", fields.message);
  return api("POST", "/whatsapp/campaigns", { body, ...options });
}

export function ListDrop(field) {
  const hint = t("campaigns.drop.hint", { size: inMebibytes(LIST_BYTES) });
  return html`<${FileDrop} label=${t("campaigns.drop")} hint=${hint} accept=".csv,.tsv,.txt,.xlsx" mostBytes=${LIST_BYTES} ...${field} />`;
}

/**
 * Tries the list in a dry run with a stand-in text. `bind` is the form's, with that run's refusal
 * beside its field, and `columns` are those that the numbers could be in, where that is unclear.
 */
export function useListCheck(form) {
  const { account } = useWorkspace();
  const { file, country, encoding } = form.values;
  const column = useSettled(form.values.number_column.trim());
  const [{ busy, error, columns = [] }, setState] = useState({});
  useEffect(() => {
    setState({ busy: Boolean(file) });
    if (!file) return undefined;
    const stop = new AbortController();
    const fields = { account_id: account.id, file, country, encoding, number_column: column, ...STAND_IN };
    // Whether a column of times is a mistake depends on the real text, so that is left to the preview.
    const refused = (fault) => (fault.refused && fault.reason !== "sendAtInRow" ? { error: fault, columns: fault.params.columns } : {});
    const reported = ({ accepted }) => (accepted ? {} : { error: refusal("noUsableRow", "file") });
    postCampaign(fields, { signal: stop.signal }).then(reported, refused).then((found) => stop.signal.aborted || setState(found));
    return () => stop.abort();
  }, [file, country, encoding, column]);

  function bind(name) {
    const field = form.bind(name);
    return { ...field, fault: field.fault || (isAbout(error, name) && explainError(error)) };
  }
  return { busy, columns, bind };
}
