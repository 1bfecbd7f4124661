import { html } from "../../core/preact.js";
import { Page } from "../../ui/page.js";
import { Section } from "../settings/section.js";
import { ContactForm } from "./contact.js";
import { RetentionForm } from "./retention.js";

export function PersonalDataPage() {
  return html`
    <${Page} name="personal-data">
      <${Section} name="contact"><${ContactForm} /><//>
      <${Section} name="retention"><${RetentionForm} /><//>
    <//>`;
}
