// The browser's language, among those in ../words/.

const LANGUAGES = ["en", "es", "pt"];
const languageOf = (tag) => tag.toLowerCase().split("-")[0];

export const locale = navigator.languages.find((tag) => LANGUAGES.includes(languageOf(tag))) ?? "en";
/** Whose marks and date order the user types: a French reader of the English pages still puts the day first. */
export const conventions = navigator.language;

const words = await (await fetch(`/console/words/${languageOf(locale)}.json`)).json();
const numbers = new Intl.NumberFormat(conventions, { numberingSystem: "latn" });
const lists = new Intl.ListFormat(locale);
const countries = new Intl.DisplayNames(locale, { type: "region", fallback: "none" });
const weekdays = new Intl.DateTimeFormat(locale, { weekday: "short" });
const PLACEHOLDER = /\{(\w+)\}/g;

export const WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

export const number = (value) => numbers.format(value);
/** The API gives a number as international digits, or as a JID. */
export const phone = (address) => (/^\d+$/.test(address) ? `+${address}` : address);
/** For a job or an opt-out, whose number is null only once its contact is erased. */
export const contactOf = (record) => (record.number === null ? t("erased.contact") : phone(record.number));
export const listOf = (items) => lists.format(items);
export const countryName = (code) => countries.of(code);
// 1 January 2024 was a Monday.
export const weekdayName = (day) => weekdays.format(new Date(2024, 0, 1 + WEEKDAYS.indexOf(day)));

/** Whether `t` has a text for the key, and `values` fills all of it. */
export const hasWords = (key, values = {}) => key in words && [...words[key].matchAll(PLACEHOLDER)].every(([, name]) => values[name] != null);

/** Fills each `{name}` from `values`. With a `count` of 1, the key's `.one` form is used. */
export function t(key, values = {}) {
  const text = (values.count === 1 && words[`${key}.one`]) || words[key];
  if (text === undefined) {
    console.error(`No words for ${key}`);
    return key;
  }
  return text.replace(PLACEHOLDER, (whole, name) => {
    const value = values[name] ?? whole;
    return typeof value === "number" ? number(value) : value;
  });
}
