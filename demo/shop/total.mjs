/** The sum of some prices in dollars, as cents. */
export function totalCents(prices) {
  return prices.reduce((sum, price) => sum + Math.floor(price * 100), 0);
}
