// The rows of a list that get no message.

import { csvOf } from "../../core/csv.js";
import { explainRejected } from "../../core/explain.js";
import { html, useMemo, useState } from "../../core/preact.js";
import { t } from "../../core/words.js";
import { DownloadButton } from "../../ui/button.js";
import { pageOf, Pager } from "../../ui/list.js";

const REJECTED_SHOWN = 10;

/** `counts` are by reason. The commonest comes first. */
export function ByReason({ counts }) {
  const sorted = Object.entries(counts).sort((one, other) => other[1] - one[1]);
  const item = ([reason, count]) => html`<li><strong>${t("report.rowCount", { count })}</strong> ${t(`rejected.${reason}`)}</li>`;
  return html`<ul class="by-reason">${sorted.map(item)}</ul>`;
}

function countByReason(rows) {
  const counts = {};
  for (const { reason } of rows) counts[reason] = (counts[reason] ?? 0) + 1;
  return counts;
}

/** A row that had a number loses it when its contact is erased. */
const numberOf = ({ number, cause }) => number || (cause === "noNumber" ? "" : t("erased"));

export function Rejected({ rows, name }) {
  const [page, setPage] = useState(1);
  const { results, meta } = pageOf(rows, page, REJECTED_SHOWN);
  const counts = useMemo(() => countByReason(rows), [rows]);
  const headings = [t("report.row"), t("form.number"), t("report.reason")];
  const cellsOf = (row) => [row.row, numberOf(row), explainRejected(row)];
  return html`
    <section class="rejected" tabindex="0" aria-label=${t("report.rejected")}>
      <div class="campaign-foot">
        <h3>${t("report.rejected")}</h3>
        <${DownloadButton} read=${() => csvOf([headings, ...rows.map(cellsOf)])} name="${name} - ${t("tab.rejected")}.csv">${t("report.download")}<//>
      </div>
      <${ByReason} counts=${counts} />
      <table>
        <thead><tr>${headings.map((heading) => html`<th>${heading}</th>`)}</tr></thead>
        <tbody>${results.map((row) => html`<tr>${cellsOf(row).map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
      </table>
      <${Pager} ...${meta} onPage=${setPage} />
    </section>`;
}
