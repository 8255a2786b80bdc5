/** Puts numbers, times and costs into the card's words. */

import type { Options, Usage } from "../protocol/types";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function capital(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

export function duration(seconds: number): string {
  const whole = Math.max(Math.floor(seconds), 0);
  const minutes = Math.floor(whole / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes ? `${minutes} min ${whole % 60} s` : `${whole} s`;
}

/** A time that has stopped counting is told to a tenth of a second, if it is short. */
export function took(seconds: number): string {
  return seconds < 10 ? `${seconds.toFixed(1)} s` : duration(seconds);
}

function dollars(cost: number): string {
  if (cost === 0) return "$0";
  return cost < 0.001 ? "<$0.001" : `$${cost.toFixed(cost < 0.1 ? 3 : 2)}`;
}

export function spent(usage: Usage, unknown = "cost unknown"): string[] {
  const { input_tokens, output_tokens, cached_tokens, cost } = usage;
  const tokens = input_tokens + output_tokens;
  const share = cached_tokens && Math.round((100 * cached_tokens) / input_tokens);
  const cached = share ? ` (${share}% cached)` : "";
  return tokens
    ? [`${compact.format(tokens)} tokens${cached}`, cost === null ? unknown : dollars(cost)]
    : [];
}

/** Says how much of its budget and token cap a run has used. */
export function allowance({ budget, max_tokens }: Options, usage: Usage): string[] {
  const share = (used: number | null, limit: number | null, name: string) =>
    limit && used !== null ? [`${Math.floor((100 * used) / limit)}% of the ${name}`] : [];
  return [
    ...share(usage.cost, budget, "budget"),
    ...share(usage.input_tokens + usage.output_tokens, max_tokens, "token cap"),
  ];
}

/** Joins the parts that are not empty into a line that breaks only between them. */
export function facts(...parts: (string | false | null | undefined)[]): string {
  return parts.flatMap((part) => (part ? part.replaceAll(" ", "\u00a0") : [])).join(" · ");
}
