// The browser's language, among those in ../words/.

const LANGUAGES = ["en", "es", "pt"];
const languageOf = (tag) => tag.toLowerCase().split("-")[0];

export const locale = navigator.languages.find((tag) => LANGUAGES.includes(languageOf(tag))) ?? "en";

const words = await (await fetch(`/console/words/${languageOf(locale)}.json`)).json();
const numbers = new Intl.NumberFormat(locale);

export const number = (value) => numbers.format(value);
/** The API gives a number as international digits, or as a JID. */
export const phone = (address) => (/^\d+$/.test(address) ? `+${address}` : address);
export const hasWords = (key) => key in words;

/** Fills each `{name}` from `values`. With a `count` of 1, the key's `.one` form is used. */
export function t(key, values = {}) {
  const text = (values.count === 1 && words[`${key}.one`]) || words[key];
  if (text === undefined) {
    console.error(`No words for ${key}`);
    return key;
  }
  return text.replace(/\{(\w+)\}/g, (whole, name) => {
    const value = values[name] ?? whole;
    return typeof value === "number" ? number(value) : value;
  });
}
