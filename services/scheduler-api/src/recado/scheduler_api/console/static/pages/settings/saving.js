import { useRef } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { toast } from "../../ui/toasts.js";

/** The fields of `after` that differ from `before`, looking inside the one named `nested`. */
function changes(before, after, nested) {
  return Object.fromEntries(
    Object.entries(after)
      .filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]))
      .map(([name, value]) => [name, name === nested ? changes(before[name], value) : value]),
  );
}

/** Saves only what the user changed, so that a colleague's change to another field survives. */
export function useSaving(body, patch, nested) {
  const saved = useRef(body);
  return async () => {
    await patch(changes(saved.current, body, nested));
    saved.current = body;
    toast(t("form.saved"));
  };
}

export const listOf = (text, separator) => text.split(separator).map((item) => item.trim()).filter(Boolean);
