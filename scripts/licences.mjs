import { readdirSync, readFileSync } from "node:fs";

/** The name, version and licence text of each package that a bundle's chunks hold. */
export function licencesOf(chunks) {
  const packages = chunks
    .flatMap(({ moduleIds = [] }) => moduleIds)
    .flatMap((id) => /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(id)?.[0] ?? []);
  const licences = [...new Set(packages)].sort().map((folder) => {
    const read = (file) => readFileSync(`${folder}/${file}`, "utf8");
    const { name, version, license } = JSON.parse(read("package.json"));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`${name} ${version} (${license})`, ...files.map(read)].join("\n\n");
  });
  return licences.join("\n");
}
