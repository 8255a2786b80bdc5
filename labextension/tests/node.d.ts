// The tests use only this much of Node. Its full types would also change `setTimeout` in `src`.

declare module "node:test" {
  export function test(name: string, body: () => unknown): void;
}

declare module "node:assert/strict" {
  export function ok(value: unknown, message?: string): asserts value;
  export function equal<T>(actual: T, expected: T, message?: string): void;
  export function deepEqual(actual: unknown, expected: unknown, message?: string): void;
  export function throws(work: () => unknown, message: RegExp): void;
  export function rejects(work: Promise<unknown>, message: RegExp): Promise<void>;
}

declare module "node:fs" {
  export function readFileSync(path: string, encoding: "utf8"): string;
}
