import { userInfo } from "node:os";
import type { Signature } from "../records/acts.ts";
import { startOf } from "../system/clip.ts";
import { orUndefined } from "../system/errors.ts";

const LONGEST_NAME = 200;

/** Of someone who acts now. A name is kept to one line, so that it cannot pass for more of the record. */
export function sign(by = "", via?: Signature["via"]): Signature {
  const name = startOf(by.replace(/[\s\p{Cc}]+/gu, " ").trim(), LONGEST_NAME);
  return { by: name || userName(), at: new Date().toISOString(), ...(via && { via }) };
}

/** In a container, a user id often has no name. */
const userName = () => orUndefined(() => userInfo().username) ?? `user ${process.getuid?.()}`;
