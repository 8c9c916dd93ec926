// Numbers and times as people read them.

export const NONE = "–";

const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (part, whole) => (whole ? `${+((100 * part) / whole).toFixed(1)}%` : NONE);
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const figure = (number) => number?.toFixed(4) ?? NONE;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function span(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? UNITS.at(-1);
  return plural(Math.max(Math.floor(seconds / size), 0), unit);
}

export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
