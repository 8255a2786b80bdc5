/** Draws a part of the card that is fetched from the server only when the user opens it. */

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { get } from "../../link/server";

interface Props<T> {
  path: string;
  children: (answer: T) => ComponentChildren;
}

export function Fetched<T>({ path, children }: Props<T>) {
  const [answer, setAnswer] = useState<T | Error>();
  useEffect(() => void get<T>(path).then(setAnswer, setAnswer), [path]);
  if (answer === undefined) return <div class="xa-note xa-pulse">Loading…</div>;
  if (!(answer instanceof Error)) return children(answer);
  return (
    <div class="xa-problem" role="alert">
      {answer.message}
    </div>
  );
}
