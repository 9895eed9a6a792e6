// A harness's sandbox shows its config directory, so each call can read the transcripts of all the others.
import { mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { remapsPaths } from "../../sandbox/sandbox.ts";
import { realPath } from "../../system/paths.ts";
import { accountOf } from "./account.ts";
import type { CliRequest, Harness } from "./adapter.ts";
import { type Confinement, confinementOf } from "./confinement.ts";
import type { CliAgentOptions } from "./options.ts";

export interface TranscriptStore {
  /** The same for agents that can read each other's transcripts. */
  id: string;
  /** A call that is given a folder as `transcripts` leaves none there. */
  isAvoidable: boolean;
}

export const movesTranscripts = ({ transcripts }: Harness, confinement: Confinement | undefined) =>
  transcripts !== undefined && !!confinement?.isEnforced && remapsPaths();

export function transcriptStoreOf(options: CliAgentOptions, harness: Harness): TranscriptStore {
  const { configDir } = accountOf(options, harness);
  return {
    // Several harnesses call the home folder their config directory, and one may be started in several ways.
    id: `${harness.configDir?.variable ?? harness.engine}:${configDir ? realPath(configDir) : ""}`,
    isAvoidable: movesTranscripts(harness, confinementOf(options, harness, {})),
  };
}

/** For each of the harness's folders of transcripts, by its real path: the call's own, which takes its place. */
export function privateTranscripts({ transcripts, configDir }: CliRequest, harness: Harness): Record<string, string> {
  if (!transcripts || !configDir) return {};
  const pairs = (harness.transcripts ?? []).map((name) => {
    const own = resolve(transcripts, name);
    mkdirSync(own, { recursive: true, mode: 0o700 });
    return [realPath(resolve(configDir, name)), realPath(own)];
  });
  return Object.fromEntries(pairs);
}
