// Builds dist/dashboard, the static files that the gateway serves.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "rolldown";
import { licencesOf } from "./licences.mjs";

const SOURCE = "src/dashboard";
/** A later sheet overrides an earlier one. */
const SHEETS = "base parts forms markdown runs home run timeline transcript converge diff seats".split(" ");

export async function buildDashboard() {
  const { output } = await build({
    input: { app: `./${SOURCE}/main.tsx`, highlighter: `./${SOURCE}/converge/diff/highlighter.ts` },
    platform: "browser",
    tsconfig: `${SOURCE}/tsconfig.json`,
    output: { dir: "dist/dashboard", chunkFileNames: "chunks/[name]-[hash].js", minify: true, comments: false },
  });
  const sheets = SHEETS.map((name) => readFileSync(`${SOURCE}/styles/${name}.css`, "utf8"));
  writeFileSync("dist/dashboard/app.css", sheets.join("\n"));
  for (const name of ["index.html", "icon.svg"]) copyFileSync(`${SOURCE}/${name}`, `dist/dashboard/${name}`);
  writeFileSync("dist/dashboard/BUNDLED-LICENSES.txt", licencesOf(output));
}
