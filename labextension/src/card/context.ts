import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Session } from "../model/session";

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  return useContext(SessionContext) as Session;
}
