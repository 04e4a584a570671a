// When something was said, in the reader's own zone and language.

import { h } from "./dom.js";

const TODAY = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const OTHER_DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {string} stamp */
export function time(stamp) {
  const date = new Date(stamp);
  const format = date.toDateString() === new Date().toDateString() ? TODAY : OTHER_DAY;
  return h("time", { datetime: date.toISOString(), title: stamp }, format.format(date));
}
