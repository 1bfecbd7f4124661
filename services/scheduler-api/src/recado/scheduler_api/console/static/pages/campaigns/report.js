// What a dry run found.

import { html, useState } from "../../core/preact.js";
import { hasWords, number, phone, t } from "../../core/words.js";
import { useWorkspace } from "../../core/workspace.js";
import { pageOf, Pager } from "../../ui/list.js";

const REJECTED_SHOWN = 10;
// These have several causes, and the API's sentence, in English, names the row's own.
const NEED_DETAIL = new Set(["missingValue", "duplicate"]);

export function Report({ report: { accepted, rejected, samples, expected_finish: finish } }) {
  const { clock } = useWorkspace();
  return html`
    <dl class="totals report">
      <div><dt>${t("report.accepted")}</dt><dd>${number(accepted)}</dd></div>
      <div><dt>${t("tab.rejected")}</dt><dd>${number(rejected.length)}</dd></div>
      ${accepted > 0 && html`<div><dt>${t("report.finish")}</dt><dd>${finish ? clock.moment(finish) : t("time.far")}</dd></div>`}
    </dl>
    ${samples.length > 0 && html`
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
    ${rejected.length > 0 && html`<${Rejected} rows=${rejected} />`}`;
}

function Rejected({ rows }) {
  const [page, setPage] = useState(1);
  const { results, meta } = pageOf(rows, page, REJECTED_SHOWN);
  return html`
    <section tabindex="0" aria-label=${t("report.rejected")}>
      <h3>${t("report.rejected")}</h3>
      <table>
        <thead><tr><th>${t("report.row")}</th><th>${t("form.number")}</th><th>${t("report.reason")}</th></tr></thead>
        <tbody>
          ${results.map(({ row, number: written, reason, detail }) => {
            const known = hasWords(`rejected.${reason}`);
            return html`
              <tr>
                <td>${row}</td>
                <td>${written}</td>
                <td>${known && t(`rejected.${reason}`)}${(!known || NEED_DETAIL.has(reason)) && html`<p class="hint" lang="en">${detail}</p>`}</td>
              </tr>`;
          })}
        </tbody>
      </table>
      <${Pager} ...${meta} onPage=${setPage} />
    </section>`;
}
