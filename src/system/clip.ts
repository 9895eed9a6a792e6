/** Keeps both ends, since an error is as often at the one as at the other. */
export function clip(text: string, longest: number): string {
  if (text.length <= longest) return text;
  const half = Math.ceil(longest / 2);
  return wellFormed(`${text.slice(0, half)} [… ${text.length - 2 * half} characters …] ${text.slice(-half)}`);
}

/** A cut may split a surrogate pair, and model APIs refuse half of one. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "");
}
