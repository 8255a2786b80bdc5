import type { Signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Cell } from "../../link/frontend";
import type { Session } from "../../link/session";

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  return useContext(SessionContext) as Session;
}

/** The cell is not part of the session, because one task can be drawn in several places. */
export const CellContext = createContext<Signal<Cell | undefined> | null>(null);

export function useCell(): Cell | undefined {
  return useContext(CellContext)?.value;
}
