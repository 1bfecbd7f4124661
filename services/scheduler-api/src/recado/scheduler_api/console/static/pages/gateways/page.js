import { get } from "../../core/api.js";
import { useLive } from "../../core/live.js";
import { html } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { Button } from "../../ui/button.js";
import { openDialog } from "../../ui/dialog.js";
import { Rows } from "../../ui/list.js";
import { Page } from "../../ui/page.js";
import { Empty } from "../../ui/states.js";
import { GatewayDialog } from "./form.js";
import { Gateway } from "./gateway.js";
import { GATEWAYS } from "./gateways.js";

export function GatewaysPage() {
  const gateways = useLive(() => get(GATEWAYS), []);
  const add = () => openDialog(GatewayDialog, { knownIds: gateways.data.results.map(({ id }) => id) });
  const actions = gateways.data && html`<${Button} look="primary" icon="plus" onClick=${add}>${t("gateways.add")}<//>`;
  const empty = html`<${Empty} icon="server" title=${t("gateways.empty.title")} text=${t("gateways.empty.text")} />`;
  return html`
    <${Page} name="gateways" actions=${actions}>
      <section class="card">
        <p class="caption">${t("gateways.shared")}</p>
        <${Rows} from=${gateways} label=${t("page.gateways")} empty=${empty} row=${(gateway) => html`<${Gateway} key=${gateway.id} gateway=${gateway} />`} />
      </section>
    <//>`;
}
