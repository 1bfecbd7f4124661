// The API's codes, in the user's language. Its own sentences and field names are never shown.

import { inMebibytes } from "./files.js";
import { countryName, hasWords, listOf, t } from "./words.js";

// The API names no field for these, but a form has one that they belong beside.
const FIELDS = {
  ticketNotFound: "ticketId",
  ticketLimitReached: "ticketId",
  gatewayNotFound: "gateway",
  instanceTaken: "instance",
  notesNotAllowed: "messageType",
  noRecipients: "file",
  tooManyRecipients: "file",
  sendAtInRow: "send_at_column",
};

/** The API's name for the field at fault, such as "warm_up.0", or "" for none. */
export const fieldOf = (error) => error?.params?.field ?? FIELDS[error?.reason] ?? FIELDS[error?.code] ?? "";

/** The most exact sentence that there are words and figures for. */
export function explainError(error) {
  const { code, reason, params = {} } = error;
  if (code === "notConnected" && explainCause(reason)) return explainFailure(reason);
  const values = wordsOf(params);
  const keys = [...[code, params.field, params.format].map((detail) => `reason.${reason}.${detail}`), `reason.${reason}`, `error.${code}`];
  return t(keys.find((key) => hasWords(key, values)) ?? "error.internalError", values);
}

/** Why a row of a campaign's list is left out. */
export function explainRejected({ reason, cause, params }) {
  const values = wordsOf(params);
  const keys = [`rejected.${reason}.${cause ?? "row"}`, `reason.${cause}`];
  return t(keys.find((key) => hasWords(key, values)) ?? `rejected.${reason}`, values);
}

function wordsOf({ most, row, first_row: firstRow, columns, variables, country, zone, ...rest }) {
  return {
    ...rest,
    most,
    size: most && inMebibytes(most),
    // A spreadsheet shows a row's number without a thousands mark.
    row: (row ?? firstRow)?.toString(),
    columns: columns?.length ? listOf(columns.map((name) => t("quoted", { name }))) : null,
    variables: variables && listOf(variables.map((name) => `{{${name}}}`)),
    country: country && countryName(country),
    zone: zone?.replaceAll("_", " "),
  };
}

export const explainFailure = (code) => t(`failure.${code}`);

/** The sentence for a fault of the gateway, to go before a text that fits them all. */
export const explainCause = (cause) => (cause && cause !== "disconnected" ? `${explainFailure(cause)} ` : "");

/** A supervisor also sees what other authors have cancelled. */
export const explainCancel = (reason, isOthers) => t(reason === "agent" && isOthers ? "cancelReason.agent.other" : `cancelReason.${reason}`);

/** Why a message from messages.js is as it is, or nothing when its status says it all. */
export function explainState({ status, cancelReason, blockedBy, errorCode, willExpire, isOthers }) {
  if (status === "cancelled") return explainCancel(cancelReason, isOthers);
  if (status === "failed") return explainFailure(errorCode);
  return [willExpire && t("message.willExpire"), explainBlock(blockedBy, errorCode)].filter(Boolean).join(" ");
}

function explainBlock(block, errorCode) {
  // A message with no failure of its own waits out the backoff of an earlier one to its contact.
  if (block === "retry") return errorCode ? `${explainFailure(errorCode)} ${t("block.retry")}` : t("block.earlier_message");
  return block && t(`block.${block}`);
}
