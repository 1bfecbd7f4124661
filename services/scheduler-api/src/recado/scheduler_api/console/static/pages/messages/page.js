import { get, path } from "../../core/api.js";
import { nameOfUser, useUsers } from "../../core/directory.js";
import { aboutMessages, useLive } from "../../core/live.js";
import { html, useMemo } from "../../core/preact.js";
import { filter } from "../../core/router.js";
import { supervises } from "../../core/session.js";
import { t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { PAGE_SIZE, Rows, StatusTabs } from "../../ui/list.js";
import { Page } from "../../ui/page.js";
import { Empty } from "../../ui/states.js";
import { Filters, filtersIn } from "./filters.js";
import { CursorPager } from "./pager.js";
import { Row } from "./row.js";

const STATUSES = ["all", "pending", "processing", "sent", "failed", "cancelled"];

const readOne = async (id) => ({ results: [await get(path`/messages/${id}`)], meta: {} });

export function MessagesPage({ query }) {
  const { id, cursor } = query;
  const status = STATUSES.includes(query.status) ? query.status : "all";
  const filters = { ...filtersIn(query), status: status === "all" ? null : status };
  const read = () => (id ? readOne(id) : get("/messages", { ...filters, cursor, limit: PAGE_SIZE }));
  const messages = useLive(read, [id, filters, cursor], aboutMessages);

  const users = useUsers();
  const names = useMemo(() => new Map(users.all.map((user) => [user.id, nameOfUser(user)])), [users.all]);
  // Anyone with a token can write a message, so an author need not be in the directory.
  const shownAuthors = messages.data?.results.map((record) => record.author_id) ?? [];
  const authors = { ids: [...names.keys(), ...shownAuthors], isWhole: users.isWhole, nameOf: (user) => names.get(user) ?? user };

  const isNarrowed = cursor || Object.values(filters).some(Boolean);
  const empty = html`<${Empty} icon="search" title=${isNarrowed ? t("filter.empty") : t("messages.empty")} />`;
  return html`
    <${Page} name="messages">
      ${!id && html`<section class="card filters" role="search"><${Filters} query=${query} authors=${authors} /></section>`}
      <section class="card found">
        <div class="toolbar">
          ${id
            ? html`<${Button} icon="close" onClick=${() => filter({ id: null })}>${t("messages.one")}<//>`
            : html`<${StatusTabs} statuses=${STATUSES} current=${status} />`}
        </div>
        ${!id && html`<p class="caption">${supervises ? t("messages.order.all") : t("messages.order.own")}</p>`}
        <${Rows} from=${messages} label=${t("page.messages")} empty=${empty}
          row=${(record) => html`<${Row} key=${record.id} record=${record} author=${authors.nameOf(record.author_id)} />`} />
        <${CursorPager} key=${JSON.stringify(filters)} cursor=${cursor} next=${messages.data?.meta.next} isLoading=${!messages.data} />
      </section>
    <//>`;
}
