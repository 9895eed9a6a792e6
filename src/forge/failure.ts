import { SmithersError } from "../system/errors.ts";

/** A person has to act: on the token, the remote or the repository's settings. */
export const refused = (message: string, details?: { status: number; said: string }) =>
  new SmithersError("FORGE_REFUSED", message, details);

/** It may work later. A write that fails so may have been carried out, unless `retryAtMs` is given. */
export const unavailable = (message: string, details?: { retryAtMs: number }) =>
  new SmithersError("FORGE_UNAVAILABLE", message, details);
