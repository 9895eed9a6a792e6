import { opensEnvelope, parseEnvelope, SECTION } from "./parse-envelope.ts";
import { opensDiff, parseUnified } from "./parse-unified.ts";
import { BOM, type FilePatch, MAX_BYTES, MAX_LINES, MIXED, malformed } from "./patch.ts";

const FORMATS = 'Give a unified diff ("--- a/path", "+++ b/path", "@@") or a "*** Begin Patch" envelope.';
const TOO_LARGE = `The patch is over ${MAX_BYTES / 2 ** 20} MiB or ${MAX_LINES} lines. Split it.`;

/** Throws `INVALID_INPUT` for what is not a patch. */
export function parsePatch(patch: string | Uint8Array): FilePatch[] {
  if (Buffer.byteLength(patch) > MAX_BYTES) throw malformed(TOO_LARGE);
  const bytes = Buffer.from(patch).toString("latin1");
  if (/^(\xFF\xFE|\xFE\xFF)/.test(bytes)) throw malformed("The patch is in UTF-16. Save it as UTF-8.");
  let lines = bytes.slice(bytes.startsWith(BOM) ? BOM.length : 0).split("\n", MAX_LINES + 1);
  if (lines.length > MAX_LINES) throw malformed(TOO_LARGE);
  if (lines.at(-1) === "") lines.pop();
  const first = lines.findIndex((line, at) => opensDiff(lines, at) || opensEnvelope(line));
  if (first < 0)
    throw malformed(`${bytes.trim() ? "The input names no file to change" : "The patch is empty"}. ${FORMATS}`);
  // On a header, a carriage return is the patch's own line ending. Otherwise it belongs to the file.
  if (lines[first]?.endsWith("\r")) lines = lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line));
  const other = lines.findIndex((line) => SECTION.test(line));
  // It would be skipped as prose, and its changes lost.
  if (opensDiff(lines, first) && other >= 0) throw malformed(MIXED, other);
  const files = opensDiff(lines, first) ? parseUnified(lines) : parseEnvelope(lines, first);
  if (files.length === 0) throw malformed(`The patch names no file to change. ${FORMATS}`);
  return files;
}
