import { t } from "../core/words.js";
import { toast } from "./toasts.js";

/** Puts the text of `node` on the clipboard, and then says `done`. */
export async function copyFrom(node, done, byHand = t("copy.byHand")) {
  try {
    await navigator.clipboard.writeText(node.textContent);
    toast(done);
  } catch {
    // A page that is served without HTTPS has no clipboard.
    getSelection().selectAllChildren(node);
    toast(byHand, "warn");
  }
}
