/** In code, a character that draws nothing or that reorders text is something for the reader to see. */
export function visible(text: string): string {
  const spelled = (mark: string) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`;
  return text.replace(/(?!\t|\r$)[\p{Cc}\u200b\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, spelled);
}
