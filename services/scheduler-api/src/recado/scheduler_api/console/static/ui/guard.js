import { html, useErrorBoundary } from "../core/preact.js";
import { t } from "../core/words.js";
import { Button } from "./button.js";
import { Notice } from "./notice.js";

/** Keeps a fault in its children from blanking the rest. `frame` wraps the notice that replaces them. */
export function Guard({ frame = (notice) => notice, children }) {
  const [error, reset] = useErrorBoundary((fault) => console.error(fault));
  if (!error) return children;
  const again = html`<${Button} onClick=${reset}>${t("action.tryAgain")}<//>`;
  return frame(html`<${Notice} tone="bad" role="alert" actions=${again}>${t("error.cannotShow")}<//>`);
}
