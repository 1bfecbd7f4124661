// The API has a row for each day and account on which something was sent. These add the rows up.

export const COUNTS = ["sent", "delivered", "read", "replied", "failed"];

export const sumOf = (rows) => Object.fromEntries(COUNTS.map((name) => [name, rows.reduce((sum, row) => sum + row[name], 0)]));

/** The sums for each of `keys`, which are zero where no row has that key in its `field`. */
export function sumsBy(field, keys, rows) {
  const groups = Map.groupBy(rows, (row) => row[field]);
  return keys.map((key) => ({ key, ...sumOf(groups.get(key) ?? []) }));
}
