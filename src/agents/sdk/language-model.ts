import type { LanguageModel } from "ai";

/** A model id goes through `create`. A model object is returned as it is. */
export function resolveSdkModel<Model>(value: string | Model, create: (modelId: string) => Model): Model {
  return typeof value === "string" ? create(value) : value;
}

export function modelIdOf(model: LanguageModel): string {
  return typeof model === "string" ? model : model.modelId;
}

export function isLanguageModel(value: unknown): value is Exclude<LanguageModel, string> {
  return typeof Object(value).doGenerate === "function" || typeof Object(value).doStream === "function";
}

/** The credentials among request headers. */
export function keysIn(headers: Record<string, unknown> = {}): string[] {
  return Object.entries(headers).flatMap(([name, value]) =>
    /key|token|authorization/i.test(name) && typeof value === "string" ? value.replace(/^Bearer /i, "") : [],
  );
}

/** The keys inside a model that the user built, so that they can be hidden. The official providers all have `config`. */
export async function keysOf(model: unknown): Promise<string[]> {
  try {
    const { headers } = Object(Object(model).config);
    return keysIn(await (typeof headers === "function" ? headers() : headers));
  } catch {
    // It has no key, which the call itself is about to report.
    return [];
  }
}
