// The API's codes, in plain words.

import { hasWords, t } from "./words.js";

// These cover many causes, so the API's own sentence, which is in English, is shown as well.
const NEED_DETAIL = new Set(["invalidRequest", "tooLarge"]);

// A failed send has a sentence and no code. One that is not known here is shown as it came.
const FAILURES = [
  [/not on WhatsApp/, "notOnWhatsApp"],
  [/phone is not connected|no instance of|WhatsApp is disconnected/, "disconnected"],
  [/refuses recado's key|No gateway answers|licence|cannot be reached|No secure connection/, "gateway"],
  [/too many requests/, "busy"],
  [/upload to the gateway was cut short/, "cutShort"],
  [/file is no longer kept/, "fileGone"],
  [/too large/, "tooLarge"],
  [/refused the media|prepare the media/, "media"],
  [/find the group/, "group"],
  [/refused the message|invalid characters/, "refused"],
  [/^Not sent/, "neverLeft"],
];

/** `{text, detail?}` for an ApiError. `rules` are the tenant's scheduling rules. */
export function explainError(error, rules = {}) {
  const key = `error.${error.code}`;
  if (!hasWords(key)) return { text: t("error.internalError"), detail: error.detail ?? error.message };
  const figures = { minutes: rules.minLeadTimeMinutes, days: rules.maxHorizonDays };
  return { text: t(key, figures), detail: NEED_DETAIL.has(error.code) ? error.detail : undefined };
}

export function explainFailure(sentence) {
  const known = FAILURES.find(([pattern]) => pattern.test(sentence));
  return known ? t(`failure.${known[1]}`) : sentence;
}

/** Why a message of either kind is as it is, or nothing when its status says it all. */
export function explainState({ status, unconfirmed, cancelReason, blockedBy, error }) {
  if (status === "cancelled") return t(`cancelReason.${cancelReason}`);
  if (status === "failed") return unconfirmed ? t("failure.unconfirmed") : explainFailure(error);
  return blockedBy && t(`block.${blockedBy}`);
}
