const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2";
const PATHS = {
  pending: RING,
  running: "M8 2a6 6 0 1 1-6 6",
  live: `${RING}M8 7a1 1 0 1 0 .01 0`,
  waiting: `${RING}M8 5v3.5M8 11v.01`,
  done: "M3 8.5l3.2 3.2L13 4.8",
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  denied: `${RING}M3.8 12.2l8.4-8.4`,
  stopped: "M4 4h8v8H4z",
  skipped: `${RING}M5.5 8h5`,
  mixed: `${RING}M8 2v12M8 5l4.5-1M8 8h6M8 11l4.5 1`,
  paused: "M5.5 3.5v9M10.5 3.5v9",
  resume: "M5 3.2v9.6L12.5 8z",
  replayed: "M13 9a5.1 5.1 0 1 1-1.2-4.4L13.5 6.3M13.5 2.8v3.5H10",
  undone: "M3 6h6.5a3.5 3.5 0 0 1 0 7H6M6 3L3 6l3 3",
  chevron: "M6 4l4 4-4 4",
  bin: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
  close: "M4 4l8 8M12 4l-8 8",
  attach: "M11.5 5v5.5a3.5 3.5 0 0 1-7 0V4.2a2.2 2.2 0 0 1 4.5 0v6.3a1 1 0 0 1-2 0V5",
  options: "M2 5h6m3 0h3M2 11h3m3 0h6M9.5 3.5a1.5 1.5 0 1 0 .01 0M6.5 9.5a1.5 1.5 0 1 0 .01 0",
};

export type IconName = keyof typeof PATHS;

/** An icon without a label is hidden from screen readers. */
export function Icon({ name, label }: { name: IconName; label?: string }) {
  return (
    <svg
      class={`xa-icon xa-i-${name}`}
      viewBox="0 0 16 16"
      role="img"
      aria-label={label}
      aria-hidden={!label}
    >
      <path d={PATHS[name]} />
    </svg>
  );
}
