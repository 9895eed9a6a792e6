const [target, occurrence = "1"] = process.env.SMITHERS_CRASH_AT?.split("#") ?? [];
let remaining = Number(occurrence);

export const CRASH_IS_PLANNED = target !== undefined;

/**
 * Lets a crash test kill this process at an exact moment: `SMITHERS_CRASH_AT=after:attempt-started#2` sends SIGKILL just
 * after the second such write.
 */
export function faultPoint(moment: "before" | "after", write: string): void {
  if (target !== undefined && target === `${moment}:${write}` && --remaining === 0)
    process.kill(process.pid, "SIGKILL");
}
