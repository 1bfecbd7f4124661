// The API's codes, in plain words.

import { hasWords, t } from "./words.js";

// These cover many causes, so the API's own sentence, which is in English, is shown as well.
const NEED_DETAIL = new Set(["invalidRequest", "tooLarge"]);

/** `{text, detail?}` for an ApiError. `rules` are the tenant's scheduling rules. */
export function explainError(error, rules = {}) {
  const key = `error.${error.code}`;
  if (hasWords(`${key}.${error.reason}`)) return { text: t(`${key}.${error.reason}`) };
  if (error.code === "notConnected" && explainCause(error.reason)) return { text: explainFailure(error.reason) };
  if (!hasWords(key)) return { text: t("error.internalError"), detail: error.detail ?? error.message };
  const figures = { minutes: rules.minLeadTimeMinutes, days: rules.maxHorizonDays };
  return { text: t(key, figures), detail: NEED_DETAIL.has(error.code) ? error.detail : undefined };
}

export const explainFailure = (code) => t(`failure.${code}`);

/** The sentence for a fault of the gateway, to go before a text that fits them all. */
export const explainCause = (cause) => (cause && cause !== "disconnected" ? `${explainFailure(cause)} ` : "");

/** Why a message of either kind is as it is, or nothing when its status says it all. */
export function explainState({ status, cancelReason, blockedBy, errorCode }) {
  if (status === "cancelled") return t(`cancelReason.${cancelReason}`);
  if (status === "failed") return explainFailure(errorCode);
  return blockedBy && t(`block.${blockedBy}`);
}
