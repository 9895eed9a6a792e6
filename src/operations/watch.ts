import { operation } from "./operation.ts";

export const listWatched = operation(
  "Lists the repositories that `smithers watch` has looked at, with each labelled issue's state, runs, pull request and cost.",
  {},
  async () => {
    const { watchedRepositories } = await import("../watch/report.ts");
    return { repositories: watchedRepositories() };
  },
);
