import { html, useMemo, useRef } from "../../core/preact.js";
import { filter } from "../../core/router.js";
import { t } from "../../core/words.js";
import { Button } from "../../ui/button.js";

/** A cursor leads only onwards, so the way back is remembered. After a reload, only the first page is known. */
export function CursorPager({ cursor = null, next, isLoading }) {
  const cursorBefore = useMemo(() => new Map(), []);
  // The pager stays while a page loads, so that its button keeps the focus.
  const isShown = useRef();
  isShown.current = Boolean(cursor || next || (isLoading && isShown.current));
  if (!isShown.current) return null;
  function onwards() {
    cursorBefore.set(next, cursor);
    filter({ cursor: next });
  }
  const back = !cursor || cursorBefore.has(cursor) ? t("pager.previous") : t("pager.first");
  return html`
    <div class="pager">
      <span />
      <${Button} icon="back" label=${back} disabled=${!cursor} onClick=${() => filter({ cursor: cursorBefore.get(cursor) })} />
      <${Button} icon="next" label=${t("pager.next")} disabled=${!next} onClick=${onwards} />
    </div>`;
}
