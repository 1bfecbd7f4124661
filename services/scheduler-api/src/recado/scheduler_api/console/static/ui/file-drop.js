import { inMebibytes, MEDIA_BYTES, snapshotOf } from "../core/files.js";
import { html, useState } from "../core/preact.js";
import { t } from "../core/words.js";
import { Button } from "./button.js";
import { useNotes } from "./fields.js";
import { Icon } from "./icon.js";

// A file that misses its mark would replace the console in the tab.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

export const MediaDrop = (props) => html`<${FileDrop} hint=${t("file.limit", { size: inMebibytes(MEDIA_BYTES) })} mostBytes=${MEDIA_BYTES} ...${props} />`;

/** Takes one file, dropped or chosen, of at most `mostBytes`. `faultOf(file)` may turn it away. */
export function FileDrop({ label, hint, note, accept, mostBytes, faultOf, required = false, name, value, set, fault }) {
  const [over, setOver] = useState(false);
  const [turnedAway, setTurnedAway] = useState("");
  const [described, notes] = useNotes({ fault: turnedAway || fault, hint: note });
  async function take([file, ...others]) {
    setOver(false);
    if (!file) return;
    const why = others.length ? t("file.several") : file.size > mostBytes ? t("file.tooLarge", { size: inMebibytes(mostBytes) }) : faultOf?.(file);
    if (why) return setTurnedAway(why);
    const copy = await snapshotOf(file).catch(() => null);
    setTurnedAway(copy?.size ? "" : t("file.unreadable"));
    if (copy?.size) set(copy);
  }
  async function choose({ target }) {
    await take(target.files);
    target.value = "";
  }
  function remove() {
    setTurnedAway("");
    set(null);
  }
  return html`
    <div class="field" onDragOver=${() => setOver(true)} onDragLeave=${() => setOver(false)} onDrop=${(event) => take(event.dataTransfer.files)}>
      ${value
        ? html`
          <div class="chosen-file">
            <${Icon} name="file" /><span>${value.name}</span>
            <${Button} look="quiet" icon="close" label=${t("file.remove")} onClick=${remove} ...${described} />
          </div>`
        : html`
          <label class="drop ${over ? "over" : ""}">
            <input class="unseen" type="file" name=${name} accept=${accept} required=${required} onChange=${choose} ...${described} />
            <span class="emblem"><${Icon} name="upload" /></span>
            <span><strong>${label}</strong><span class="hint">${hint}</span></span>
          </label>`}
      ${notes}
    </div>`;
}
