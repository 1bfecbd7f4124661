import { inMebibytes, snapshotOf } from "../core/files.js";
import { html, useState } from "../core/preact.js";
import { t } from "../core/words.js";
import { Button } from "./button.js";
import { Icon } from "./icon.js";

// A file that misses its mark would replace the console in the tab.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

/** Takes one file, dropped or chosen, of at most `mostBytes`. */
export function FileDrop({ label, hint, accept, mostBytes, required = false, value, set }) {
  const [over, setOver] = useState(false);
  const [fault, setFault] = useState("");
  async function take(file) {
    setOver(false);
    if (!file) return;
    if (file.size > mostBytes) return setFault(t("file.tooLarge", { size: inMebibytes(mostBytes) }));
    const copy = await snapshotOf(file).catch(() => null);
    setFault(copy?.size ? "" : t("file.unreadable"));
    if (copy?.size) set(copy);
  }
  async function choose({ target }) {
    await take(target.files[0]);
    target.value = "";
  }
  if (value) {
    return html`
      <div class="chosen-file">
        <${Icon} name="file" /><span>${value.name}</span>
        <${Button} look="quiet" icon="close" label=${t("file.remove")} onClick=${() => set(null)} />
      </div>`;
  }
  return html`
    <label class="drop ${over ? "over" : ""}" onDragOver=${() => setOver(true)} onDragLeave=${() => setOver(false)}
      onDrop=${(event) => take(event.dataTransfer.files[0])}>
      <input class="unseen" type="file" accept=${accept} required=${required} onChange=${choose} />
      <span class="emblem"><${Icon} name="upload" /></span>
      <span><strong>${label}</strong><span class="hint">${hint}</span><span class="fault" role="alert">${fault}</span></span>
    </label>`;
}
