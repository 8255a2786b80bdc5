/** Shows a sentence of the server's, in which names stand between backticks. */

import { visible } from "../../text/code";

export function WithNames({ text }: { text: string }) {
  const pieces = text.split(/`([^`]+)`/);
  return <>{pieces.map((piece, at) => (at % 2 ? <code>{visible(piece)}</code> : piece))}</>;
}
