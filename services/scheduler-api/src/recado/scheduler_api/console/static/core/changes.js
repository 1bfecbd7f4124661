// How a write is made once, and how the console learns its outcome when the answer is lost.
//
// A change is `{send(key), findOut(), done(record)}`. `findOut` reads the server, and gives the
// record if the change is in force. A change that sends the key needs none, because the API keeps
// each key's answer. `done` shows the record that the server gave.
//
// A draft holds the key and the `doubt`: "unchecked" from the moment that a request leaves, "noTrace"
// when no answer came and the server shows no sign of it, and null once the outcome is known. A
// request that left no trace may still be on its way, so the key is kept for as long as any doubt is.

import { ApiError, get, newKey, path } from "./api.js";
import { refreshAll } from "./live.js";

const CONFLICT = "idempotencyConflict";

export const isDoubt = (error) => ["unchecked", "noTrace"].includes(error?.code);

/** Resolves once `done` has run. Otherwise it throws the refusal, or the doubt as an error's code. */
export async function carryOut(change, draft) {
  const { key, doubt: earlierDoubt } = draft.get();
  draft.update({ doubt: "unchecked", editedSince: false });
  const { record, failure } = await change.send(key).then((record) => ({ record }), (failure) => ({ failure }));
  if (!failure) return conclude(change, draft, { record });
  if (!failure.refused) return conclude(change, draft, await lookUp(change, draft));
  if (!earlierDoubt && failure.code !== CONFLICT) return conclude(change, draft, { refusal: failure });

  // This try was refused, but an earlier one may have gone through meanwhile.
  const earlier = await lookUp(change, draft);
  if (earlier.record && !change.findOut) return conclude(change, draft, { refusal: new ApiError(CONFLICT) });
  if (earlier.refusal && failure.code === CONFLICT) {
    // The earlier one was refused too, and this one only for having its key.
    settle(draft);
    return carryOut(change, draft);
  }
  return conclude(change, draft, earlier, failure);
}

/** `{record}` or `{refusal}` where the server has an outcome, and neither where it shows none. */
export async function lookUp(change, draft) {
  try {
    if (change.findOut) return { record: await change.findOut() };
    const { data, error } = await get(path`/answers/${draft.get().key}`);
    return { record: data, refusal: error && new ApiError(error.message, error) };
  } catch (error) {
    // Asking again would not mend a refused question, unless it was refused for its link or its rate.
    if (error.refused && ![401, 429].includes(error.status)) return {};
    throw new ApiError("unchecked");
  }
}

export function conclude(change, draft, { record, refusal }, withoutOutcome = new ApiError("noTrace")) {
  if (!record && !refusal) {
    draft.update({ doubt: "noTrace" });
    throw withoutOutcome;
  }
  settle(draft);
  refreshAll();
  if (refusal) throw refusal;
  change.done(record);
}

/** The API keeps a refusal under its key too, so the next try needs a new one. */
export const settle = (draft) => draft.update({ key: newKey(), doubt: null });

/** A `findOut` that reads one record, and gives it if it shows the change. */
export const readIf = (read, showsChange) => () => read().then((record) => showsChange(record) && record);
