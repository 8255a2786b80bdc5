import type { Item } from "../../protocol/types";
import { Icon } from "../parts/icons";

export function checked(items: Item[]): string {
  return items.length ? `${items.filter((item) => item.done).length} of ${items.length} done` : "";
}

export function Checklist({ items }: { items: Item[] }) {
  if (!items.length) return null;
  return (
    <ul class="xa-checklist" aria-label="Checklist">
      {items.map(({ title, done }) => (
        <li class={done ? "xa-line xa-note" : "xa-line"}>
          <Icon name={done ? "done" : "pending"} label={done ? "Done" : "To do"} />
          {title}
        </li>
      ))}
    </ul>
  );
}
