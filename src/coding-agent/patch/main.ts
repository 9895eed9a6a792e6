// The `apply-patch` executable. It is bundled alone, and so starts as fast as Node does.
import { messageOf, SmithersError } from "../../system/errors.ts";
import { describeChanges, runApplyPatch } from "./command.ts";
import { malformed } from "./patch.ts";

const USAGE = `Usage: apply-patch < PATCH
       apply-patch 'PATCH'

Changes all of the files in a patch, or none. It takes a unified diff, or this:

*** Begin Patch
*** Add File: new.txt
+every line of a new file
*** Update File: src/old.py
*** Move to: src/optional-new-name.py
@@ def enclosing_function():
 a line of context
-a line to remove
+a line to add
*** Delete File: gone.txt
*** End Patch`;

/** A message quotes files and patches, which must not steer a terminal. */
const printable = (text: string) => `${text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\uFFFD")}\n`;

async function main([argument, ...more]: string[]): Promise<string> {
  if (argument === "--help" || argument === "-h") return USAGE;
  if (more.length > 0) throw malformed(`Give one patch, in quotes or on stdin.\n${USAGE}`);
  return describeChanges(await runApplyPatch(argument));
}

// The exit code is about the files, whether or not anyone still reads.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
main(process.argv.slice(2)).then(
  (text) => process.stdout.write(printable(text)),
  (error) => {
    process.stderr.write(printable(`apply-patch: ${messageOf(error)}`));
    process.exitCode = SmithersError.is(error, "INVALID_INPUT") ? 4 : 1;
  },
);
