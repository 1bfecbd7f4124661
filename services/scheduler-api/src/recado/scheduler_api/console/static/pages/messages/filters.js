// The search's form. The address holds what was last searched for, and the form starts from that.

import { useAllAccounts } from "../../core/directory.js";
import { html, useLayoutEffect } from "../../core/preact.js";
import { filter, go } from "../../core/router.js";
import { supervises } from "../../core/session.js";
import { t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Button } from "../../ui/button.js";
import { DayInput, readRange, UtcHint, writeRange } from "../../ui/day-range.js";
import { Input, More, optionsOf, Select } from "../../ui/fields.js";
import { Form, useForm } from "../../ui/form.js";
import { Picker } from "../../ui/picker.js";

// Each filter's name in the address, and in the API.
const API_NAMES = {
  number: "number",
  reference: "reference",
  author: "author_id",
  account: "account_id",
  origin: "origin",
  ticket: "ticket_id",
  campaign: "campaign_id",
  from: "from",
  to: "to",
};
const NAMES = Object.keys(API_NAMES);
const ALWAYS_SHOWN = ["number", "reference"];

export const filtersIn = (query) => Object.fromEntries(NAMES.map((name) => [API_NAMES[name], query[name]]));

export function Filters({ query, authors }) {
  const { accounts: own } = useWorkspace();
  const accounts = useAllAccounts();
  const searched = { ...Object.fromEntries(NAMES.map((name) => [name, query[name] ?? ""])), ...writeRange(query) };
  const form = useForm(searched);
  const { values, bind } = form;
  // After Back or a link, the form must say what the list shows.
  useLayoutEffect(form.undo, [JSON.stringify(searched)]);

  function search() {
    const texts = Object.fromEntries(NAMES.map((name) => [name, values[name].trim()]));
    filter({ ...texts, ...readRange(values) });
    form.undo();
  }
  function clear() {
    go("/messages");
    form.undo();
  }
  const used = NAMES.filter((name) => query[name]);
  const people = accounts.all.flatMap((account) => [account.ownerUserId, ...account.memberUserIds]);
  const accountIds = [...own, ...accounts.all].map(({ id }) => id);
  const origins = [["", t("origin.all")], ...optionsOf("origin", ["job", "scheduled"])];
  const beside = used.length > 0 && html`<${Button} onClick=${clear}>${t("filter.clear")}<//>`;
  return html`
    <${Form} form=${form} verb=${t("action.search")} instead=${search} beside=${beside}>
      <div class="row">
        <${Input} label=${t("form.number")} type="tel" maxlength="128" ...${bind("number")} />
        <${Input} label=${t("message.reference")} maxlength="255" ...${bind("reference")} />
      </div>
      <${More} label=${t("filter.more")} open=${used.some((name) => !ALWAYS_SHOWN.includes(name))}>
        <div class="row">
          ${(supervises || query.author) && html`
            <${Picker} label=${t("message.author")} none=${t("filter.allAuthors")} ...${authors} ids=${[...authors.ids, ...people]} ...${bind("author")} />`}
          <${Picker} label=${t("filter.account")} none=${t("filter.allAccounts")} ids=${accountIds} isWhole=${accounts.isWhole} ...${bind("account")} />
          <${Select} label=${t("message.origin")} options=${origins} ...${bind("origin")} />
          <${Input} label=${t("ticket.search")} maxlength="255" ...${bind("ticket")} />
          <${Input} label=${t("message.campaign")} maxlength="255" ...${bind("campaign")} />
          <${DayInput} label=${t("messages.from")} ...${bind("from")} />
          <${DayInput} label=${t("messages.to")} ...${bind("to")} />
        </div>
        <${UtcHint} />
      <//>
    <//>`;
}
