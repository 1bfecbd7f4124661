// Prints the official parser's errors for the document on standard input, as a JSON list.
import { readFileSync } from "node:fs";
import { Parser } from "@asyncapi/parser";

const { diagnostics } = await new Parser().parse(readFileSync(0, "utf8"));
const errors = diagnostics.filter(({ severity }) => severity === 0);
console.log(JSON.stringify(errors.map(({ path, message }) => `${path.join("/")}: ${message}`)));
