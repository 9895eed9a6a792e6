// What a run was given, what it made, and what that cost.
import type { RunView } from "../../operations/api-types.ts";
import { useRead } from "../data/live.ts";
import { Result } from "../parts/markdown.tsx";
import { Json, Loaded } from "../parts/text.tsx";
import { formatCost, formatCount, formatSpend } from "../wording.ts";

export function OutputTab({ view: { run, input } }: { view: RunView }) {
  const { runId, status, modelMix, file, cwd, temporal } = run;
  const detail = useRead("/runs/:runId", { runId }, status === "finished" && run.updatedAt);
  return (
    <>
      <section class="card padded stack" aria-label="Output">
        <h2>Output</h2>
        <Loaded from={detail}>
          {({ output }) =>
            output !== undefined ? (
              <Result value={output} />
            ) : (
              <p class="muted">
                {status === "finished" ? "The run has none of its own." : "A run has one only once it has finished."}{" "}
                Each task's output is under Tasks.
              </p>
            )
          }
        </Loaded>
      </section>
      {modelMix.length > 0 && (
        <section class="card padded stack" aria-label="Tokens and cost">
          <h2>Tokens and cost</h2>
          <div class="scrolls">
            <table class="figures">
              <thead>
                <tr>
                  {["Model", "Attempts", "Succeeded", "Tokens", "Cost"].map((heading) => (
                    <th scope="col">{heading}</th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {modelMix.map(({ engine, model, attempts, succeeded, tokens, costUsd, pricedUsd }) => (
                  <tr>
                    <th scope="row">
                      {model} <span class="muted">{engine}</span>
                    </th>
                    <td>{formatCount(attempts)}</td>
                    <td>{formatCount(succeeded)}</td>
                    <td>{tokens === null ? "unknown" : formatCount(tokens)}</td>
                    <td>
                      {costUsd !== null ? formatCost(costUsd) : pricedUsd ? formatSpend(pricedUsd, true) : "unknown"}
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        </section>
      )}
      <section class="card padded stack" aria-label="Input">
        <h2>Input</h2>
        <Json value={input} />
        <dl class="facts">
          {Object.entries({ Workflow: file, Folder: cwd, Temporal: temporal }).map(
            ([name, value]) =>
              value && (
                <>
                  <dt>{name}</dt>
                  <dd class="mono">{value}</dd>
                </>
              ),
          )}
        </dl>
      </section>
    </>
  );
}
