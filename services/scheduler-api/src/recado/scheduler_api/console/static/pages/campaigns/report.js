// All that a campaign will do: what a dry run found, or what the start did.

import { describeDelay } from "../../core/delays.js";
import { isPast } from "../../core/messages.js";
import { html } from "../../core/preact.js";
import { listOf, number, phone, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { Facts } from "../../ui/facts.js";
import { Notice } from "../../ui/notice.js";
import { Rejected } from "./rejected.js";

const WARNED_ROWS_NAMED = 10;

const expiryIn = ({ warnings }) => warnings.find(({ code }) => code === "willExpire");
/** How many of the accepted rows will be sent before they expire. */
export const leavingIn = (report) => report.accepted - (expiryIn(report)?.count ?? 0);

/** `fields` are those of the request that gave the `report`. */
export function Report({ fields, report }) {
  const { account, clock } = useWorkspace();
  const { accepted, rejected, warnings, encoding } = report;
  const samples = report.samples.filter(({ row }) => !expiryIn(report)?.rows.includes(row));
  const leaving = leavingIn(report);
  const expiring = accepted - leaving;
  const finish = isPast(report.expected_finish, fields.expires_at) ? fields.expires_at : report.expected_finish;
  const when = (at) => leaving > 0 && (at ? clock.moment(at) : t("time.far"));
  const totals = [
    [t("report.accepted"), number(leaving)],
    [t("report.expiring"), expiring > 0 && number(expiring)],
    [t("tab.rejected"), number(rejected.length)],
    [t("report.start"), when(report.expected_start)],
    [t("report.finish"), when(finish)],
  ];
  const options = {
    kind: fields.kind,
    template: fields.template,
    file: fields.media && fileIn(fields),
    sendAt: fields.send_at,
    expiresAt: fields.expires_at,
    recurrence: fields.recurrence,
    cancelOnReply: fields.cancel_on_reply,
  };
  const more = [
    [t("campaign.timeColumn"), fields.send_at_column],
    [t("campaign.before"), fields.send_before_seconds > 0 && describeDelay(fields.send_before_seconds)],
    [t("campaign.allowRepeats"), fields.allow_repeats && t("yes")],
    [t("campaign.referenceColumn"), fields.reference_column],
    [t("message.reference"), fields.reference],
    [t("report.list"), fields.file?.name],
    [t("campaign.encoding"), encoding],
    [t("rules.timezone"), clock.zoneName],
  ];
  return html`
    <dl class="totals report">${totals.map(([label, value]) => value && html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
    ${account.pauseReason && html`<${Notice}>${t(`block.${account.pauseReason}`)} ${t("report.held")}<//>`}
    ${warnings.map((warning) => html`<${Notice}>${describe(warning)}<//>`)}
    <${Facts} of=${options} more=${more} />
    ${report.dry_run && samples.length > 0 && html`
      <section tabindex="0" aria-label=${t("report.samples")}>
        <h3>${t("report.samples")}</h3>
        <ul class="samples">
          ${samples.map((sample) => html`
            <li>
              <p class="hint">${t("report.row")} ${sample.row} · ${phone(sample.number)}</p>
              <p class="bubble" dir="auto">${sample.message || t("content.media")}</p>
            </li>`)}
        </ul>
      </section>`}
    ${rejected.length > 0 && html`<${Rejected} rows=${rejected} name=${fields.name} />`}`;
}

function fileIn({ media, media_type: type, file_name: name }) {
  return media instanceof File ? { type, name: name ?? media.name, content: media } : { type, name, url: media };
}

function describe({ code, count, rows }) {
  const named = rows.slice(0, WARNED_ROWS_NAMED).map(String);
  const others = count > named.length ? [t("report.moreRows", { count: count - named.length })] : [];
  return `${t(`warning.${code}`)} ${rows.length ? t("report.rows", { count, rows: listOf([...named, ...others]) }) : ""}`;
}
