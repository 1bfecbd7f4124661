// Pauses a queue or a campaign until a time, or changes when its pause ends.

import { api } from "../core/api.js";
import { readIf } from "../core/changes.js";
import { isSameTime } from "../core/messages.js";
import { html } from "../core/preact.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { Button } from "./button.js";
import { Dialog, openDialog } from "./dialog.js";
import { Form, useForm } from "./form.js";
import { WhenField } from "./options.js";

/** `pause` is `{route, query, until, read, isPaused(record), done(record)}`, where `until` is its present end. */
export function PauseUntilButton({ look, pause }) {
  return html`<${Button} look=${look} icon="clock" onClick=${() => openDialog(PauseDialog, pause)}>${t("pause.until.open")}<//>`;
}

function PauseDialog({ route, query, until: present, read, isPaused, done, close }) {
  const { clock } = useWorkspace();
  const form = useForm({ until: clock.write(present) }, (values) => {
    const until = clock.read(values.until, "until");
    return {
      send: () => api("POST", route, { query: { ...query, until } }),
      findOut: readIf(read, (record) => isPaused(record) && isSameTime(record.paused_until, until)),
      done(record) {
        close();
        done(record);
      },
    };
  });
  return html`
    <${Dialog} title=${t("pause.until.title")} ofAccount size="narrow">
      <${Form} form=${form} verb=${t("action.pause")}>
        <${WhenField} label=${t("pause.until")} hint=${t("pause.until.hint")} data-first ...${form.bind("until")} />
      <//>
    <//>`;
}
