/** The rest of the card is made of these buttons, folds and text boxes. */

import { useSignal } from "@preact/signals";
import type { ComponentChildren, ComponentProps } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Typed } from "./drafts";
import { Icon, type IconName } from "./icons";

interface ButtonProps {
  onClick: (button: HTMLElement) => unknown;
  look?: "plain" | "primary" | "quiet";
  icon?: IconName;
  /** This names a button that has only an icon. */
  label?: string;
  title?: string;
  disabled?: boolean;
  expanded?: boolean;
  children?: ComponentChildren;
}

export function Button({ look = "plain", icon, label, title, ...props }: ButtonProps) {
  return (
    <button
      type="button"
      class={`xa-button xa-${look}`}
      aria-label={label}
      aria-expanded={props.expanded}
      title={title ?? label}
      disabled={props.disabled}
      // The second half of a double click could land on whatever has taken this button's place.
      onClick={({ detail, currentTarget }) => detail < 2 && props.onClick(currentTarget)}
    >
      {icon && <Icon name={icon} />}
      {props.children}
    </button>
  );
}

/** Call this before removing controls, or the keyboard's focus would be lost with them. */
export function moveFocusFrom(controls: Element | null): void {
  const next =
    controls?.closest(".xa-step")?.querySelector<HTMLElement>(".xa-fold") ??
    controls?.closest(".xa-card")?.querySelector<HTMLElement>(".xa-composer textarea");
  next?.focus({ preventScroll: true });
}

interface MoreProps {
  title: string;
  open?: boolean;
  onToggle?: (open: boolean) => unknown;
  children: ComponentChildren;
}

export function More({ title, open, onToggle, children }: MoreProps) {
  return (
    <details class="xa-more" open={open} onToggle={(event) => onToggle?.(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" />
        {title}
      </summary>
      {children}
    </details>
  );
}

export interface Draft {
  text: string;
  set: (text: string) => void;
  blank: boolean;
  /** Sends the text, which stays in the box unless it is accepted. */
  submit: (send: (text: string) => Promise<boolean>) => Promise<void>;
}

/** A draft that is stored in `kept` outlasts its box. */
export function useDraft(kept?: Typed): Draft {
  const own = useSignal<string | null>(null);
  const typed = kept ?? own;
  const text = typed.value ?? "";
  const sending = useRef(false);
  const blank = !text.trim();
  const set = (text: string) => void (typed.value = text);
  async function submit(send: (text: string) => Promise<boolean>) {
    if (blank || sending.current) return;
    sending.current = true;
    // What was typed while the server answered is the start of the next message.
    if ((await send(text)) && typed.value?.startsWith(text)) set(typed.value.slice(text.length));
    sending.current = false;
  }
  return { text, set, blank, submit };
}

/** Something that helps with typing, such as a list of suggestions, gets a box's keys first. */
export interface BoxHelper {
  attributes: ComponentProps<"textarea">;
  takesKey: (event: KeyboardEvent) => boolean;
  onInput: (box: HTMLTextAreaElement) => void;
}

interface TextBoxProps {
  draft: Draft;
  label: string;
  placeholder?: string;
  onEnter: (event: KeyboardEvent) => unknown;
  /** A box that can be dismissed was opened by the user, and so takes the focus. */
  onEscape?: () => void;
  helper?: BoxHelper;
}

export function TextBox({ draft, label, placeholder, onEnter, onEscape, helper }: TextBoxProps) {
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (onEscape) box.current?.focus();
  }, []);

  function onKeyDown(event: KeyboardEvent) {
    // Safari ends an IME composition before the confirming key, which only code 229 then marks.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    if (event.isComposing || event.keyCode === 229) return;
    if (helper?.takesKey(event)) event.preventDefault();
    else if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      onEnter(event);
    } else if (event.key === "Escape" && onEscape) {
      event.preventDefault();
      onEscape();
    }
  }

  return (
    <textarea
      {...helper?.attributes}
      ref={box}
      class="xa-text"
      rows={Math.min(draft.text.split("\n").length, 8)}
      aria-label={label}
      placeholder={placeholder}
      value={draft.text}
      onInput={({ currentTarget }) => {
        draft.set(currentTarget.value);
        helper?.onInput(currentTarget);
      }}
      onKeyDown={onKeyDown}
    />
  );
}
