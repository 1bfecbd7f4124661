import { get } from "../../core/api.js";
import { aboutNotifications, useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { openDialog } from "../../ui/dialog.js";
import { Rows } from "../../ui/list.js";
import { Page } from "../../ui/page.js";
import { Empty } from "../../ui/states.js";
import { Endpoint } from "./endpoint.js";
import { ENDPOINTS } from "./endpoints.js";
import { AddDialog } from "./forms.js";

export function WebhooksPage() {
  const endpoints = useLive(() => get(ENDPOINTS), [], aboutNotifications);
  const add = () => openDialog(AddDialog, { knownIds: endpoints.data.results.map(({ id }) => id) });
  const actions = endpoints.data && html`<${Button} look="primary" icon="plus" onClick=${add}>${t("webhooks.add")}<//>`;
  const empty = html`<${Empty} icon="plug" title=${t("webhooks.empty.title")} text=${t("webhooks.empty.text")} />`;
  return html`
    <${Page} name="webhooks" actions=${actions}>
      <section class="card">
        <${Rows} from=${endpoints} label=${t("page.webhooks")} empty=${empty}
          row=${(endpoint) => html`<${Endpoint} key=${endpoint.id} endpoint=${endpoint} />`} />
      </section>
    <//>`;
}
