import { html, useEffect, useLayoutEffect, useRef } from "../core/preact.js";
import { filter } from "../core/router.js";
import { t } from "../core/words.js";
import { Button } from "./button.js";
import { Guard } from "./guard.js";
import { Loaded } from "./states.js";

export const PAGE_SIZE = 20;

/** A page of results from a list that is all in memory, in the API's shape. */
export function pageOf(all, page, limit = PAGE_SIZE) {
  return { results: all.slice((page - 1) * limit, page * limit), meta: { total: all.length, page, limit } };
}

/** A live list with its loading, error and empty state. `row` renders an <li> with a key. */
export function Rows({ from, label, empty, row }) {
  const guarded = (item) => html`<${Guard} key=${item.key} frame=${(notice) => html`<li>${notice}</li>`}>${item}<//>`;
  return html`
    <${Loaded} from=${from}>
      ${({ results, meta }) => (meta?.total ?? results.length ? html`<ul class="rows" aria-label=${label}>${results.map(row).map(guarded)}</ul>` : empty)}
    <//>`;
}

/** `Rows` in numbered pages. */
export function List({ from, onPage = (page, options) => filter({ page }, options), ...rest }) {
  // The pager stays while the next page loads, so that its button keeps the focus.
  const paging = useRef();
  paging.current = from.data?.meta ?? paging.current;
  return html`
    <${Rows} from=${from} ...${rest} />
    ${paging.current && html`<${Pager} ...${paging.current} onPage=${onPage} />`}`;
}

export function Pager({ total, page, limit, onPage }) {
  const last = Math.max(1, Math.ceil(total / limit));
  // A list can drain from under the page that is open.
  useEffect(() => void (page > last && onPage(last, { replace: true })), [page, last]);
  if (last === 1) return null;
  const range = { from: (page - 1) * limit + 1, to: Math.min(page * limit, total), total };
  return html`
    <div class="pager">
      <span>${t("pager.range", range)}</span>
      <${Button} icon="back" label=${t("pager.previous")} disabled=${page <= 1} onClick=${() => onPage(page - 1)} />
      <${Button} icon="next" label=${t("pager.next")} disabled=${page >= last} onClick=${() => onPage(page + 1)} />
    </div>`;
}

export function StatusTabs({ statuses, current, set = (status) => filter({ status }), group = "tab" }) {
  return html`
    <div class="tabs" role="group" aria-label=${t("filter.status")}>
      ${statuses.map((status) => html`
        <button type="button" aria-pressed=${status === current} onClick=${() => set(status)}>${t(`${group}.${status}`)}</button>`)}
    </div>`;
}

/** Calls `set` on Enter, and when it is emptied. */
export function Search({ value = "", set, label }) {
  const input = useRef();
  useLayoutEffect(() => void (input.current.value = value), [value]);
  function submit(event) {
    event.preventDefault();
    set(input.current.value.trim());
  }
  return html`
    <form class="search" role="search" onSubmit=${submit}>
      <input ref=${input} name="text" type="search" aria-label=${label} placeholder=${label} maxlength="128"
        onInput=${(event) => value && !event.target.value && set("")} />
      <${Button} type="submit" look="quiet" icon="search" label=${t("action.search")} />
    </form>`;
}
