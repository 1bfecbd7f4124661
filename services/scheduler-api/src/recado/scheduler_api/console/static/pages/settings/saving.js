// What the settings' forms share. They save only the fields that were touched, so a colleague's
// change to another one survives, and then they show all that the server has.

import { api, get } from "../../core/api.js";
import { readIf } from "../../core/changes.js";
import { drafts, newDraft } from "../../core/drafts.js";
import { html, useMemo } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { DraftContext } from "../../ui/form.js";
import { toast } from "../../ui/toasts.js";

/** The `fields` that are among the `touched` names, or have a part that is. */
export function only(fields, touched) {
  const isTouched = ([name]) => touched.some((other) => other.split(".")[0] === name);
  return Object.fromEntries(Object.entries(fields).filter(isTouched));
}

function includes(stored, asked) {
  if (asked?.constructor !== Object) return JSON.stringify(stored) === JSON.stringify(asked);
  return Object.entries(asked).every(([name, value]) => includes(stored?.[name], value));
}

/** The change that patches the settings at `route`, and gives what is stored to `show`. */
export function saving({ route, query, body, show, savedText }) {
  return {
    send: () => api("PATCH", route, { query, body }),
    findOut: readIf(() => get(route, query), (stored) => includes(stored, body)),
    done(stored) {
      show(stored);
      toast(savedText);
    },
  };
}

/** Keeps what is typed into the form inside it, under `name`, when the user goes to another page. */
export function Kept({ name, children }) {
  const draft = useMemo(() => [...drafts].find((kept) => kept.get().name === name) ?? newDraft({ name }), []);
  return html`<${DraftContext.Provider} value=${draft}>${children}<//>`;
}

export function Unsaved({ form }) {
  if (!form.isTouched) return null;
  return html`<p class="hint">${t("settings.unsaved")}</p><${Button} disabled=${form.busy} onClick=${form.undo}>${t("settings.undo")}<//>`;
}
