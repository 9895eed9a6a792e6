import { homedir } from "node:os";
import { smithersHome } from "../../system/home.ts";

/** What agents and checks write may name this machine's folders, and with them its user. */
export function withoutPlaces(text: string, cwd: string): string {
  const places = { [smithersHome()]: "SMITHERS_HOME", [cwd]: ".", [homedir()]: "~" };
  const longestFirst = Object.entries(places).sort(([a], [b]) => b.length - a.length);
  // With the home /root, src/root/index.js is another place.
  const whole = (path: string) => RegExp(`(?<![\\w.-])${path.replace(/\W/g, "\\$&")}(?![\\w-])`, "g");
  return longestFirst.reduce((rest, [path, name]) => (path.length > 1 ? rest.replace(whole(path), name) : rest), text);
}
