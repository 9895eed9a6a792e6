// Enough of GraphQL to answer one operation with arguments, aliases and inline fragments. The fakes must run with nothing
// installed; where the schema is, the reference implementation has to give the same answer (see schemas/check.ts).

function parse(source, variables) {
  const tokens = source.match(/\.\.\.|"(?:\\.|[^"\\])*"|\$?[\w-]+|[^\s,]/g);
  const eat = (token) => tokens[0] === token && tokens.shift();

  function until(closer, item) {
    const items = [];
    while (!eat(closer)) {
      if (tokens.length === 0) throw new Error(`This query ends too early: ${source}`);
      items.push(item());
    }
    return items;
  }
  const fields = (closer) => Object.fromEntries(until(closer, () => [tokens.shift(), eat(":") && value()]));

  function value() {
    if (eat("{")) return fields("}");
    if (eat("[")) return until("]", value);
    const token = tokens.shift();
    if (token.startsWith("$")) return variables[token.slice(1)];
    return /^("|-?\d|true$|false$|null$)/.test(token) ? JSON.parse(token) : token;
  }

  function selection() {
    if (eat("...")) return { on: eat("on") && tokens.shift(), children: selections() };
    const key = tokens.shift();
    const name = eat(":") ? tokens.shift() : key;
    return { key, name, args: eat("(") ? fields(")") : {}, children: selections() };
  }
  const selections = () => eat("{") && until("}", selection);

  tokens.splice(0, tokens.indexOf("{"));
  return selections();
}

function select(object, selections) {
  if (object === null || !selections) return object;
  if (Array.isArray(object)) return object.map((item) => select(item, selections));
  const entries = selections.flatMap(({ on, key, name, args, children }) => {
    if (on) return on === object.__typename ? Object.entries(select(object, children)) : [];
    if (!(name in object)) throw new Error(`The fake forge has no GraphQL field ${name}`);
    return [[key, select(typeof object[name] === "function" ? object[name](args) : object[name], children)]];
  });
  return Object.fromEntries(entries);
}

/** A field of `root`, or of anything below it, is a value or a function of its arguments. */
export const execute = (root, { query, variables = {} }) => ({ data: select(root, parse(query, variables)) });

export function connection(items, { first, after }) {
  const start = Number(after ?? 0);
  const end = Math.min(start + first, items.length);
  return { nodes: items.slice(start, end), pageInfo: { hasNextPage: end < items.length, endCursor: String(end) } };
}
