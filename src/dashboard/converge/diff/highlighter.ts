// A web worker. A grammar can take very long over odd code, and here that holds up nothing but the colours.
import { type Token, tokensOf } from "./tokens.ts";

export interface Request {
  id: number;
  path: string;
  /** Each is highlighted by itself. */
  texts: string[];
}

export interface Answer {
  id: number;
  texts: (Token[][] | undefined)[];
}

addEventListener("message", ({ data: { id, path, texts } }: MessageEvent<Request>) => {
  postMessage({ id, texts: texts.map((text) => tokensOf(path, text)) } satisfies Answer);
});
