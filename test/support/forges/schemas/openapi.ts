// Checks a request and its answer against an OpenAPI 3.0 document.

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

/** `require` loads Ajv from where the schemas are installed. */
export function openApi(document, require, { listsAsItems = false } = {}) {
  const { default: Ajv } = require("ajv/dist/2019");
  const ajv = new Ajv({
    strict: false,
    logger: false,
    validateSchema: false,
    inlineRefs: false,
    code: { optimize: false },
  });
  require("ajv-formats")(ajv);
  const validators = new Map();

  function resolve(node) {
    const keys = node?.$ref?.split("/").slice(1);
    return keys ? resolve(keys.reduce((parent, key) => parent[decodeURIComponent(key)], document)) : node;
  }

  function listsFields(schema) {
    const { properties = {}, allOf = [], anyOf = [], oneOf = [] } = resolve(schema);
    return Object.keys(properties).length > 0 || [...allOf, ...anyOf, ...oneOf].some(listsFields);
  }

  /** A field that a schema does not list is refused: few are required, so a misspelt one would otherwise pass. */
  const closed = (schema) => ({ ...translate(schema), ...(listsFields(schema) && { unevaluatedProperties: false }) });

  /** From OpenAPI's dialect to JSON Schema. */
  function translate({ $ref, nullable, ...schema }) {
    if ($ref) {
      const id = $ref.split("/").at(-1);
      if (!ajv.schemas[id]) ajv.addSchema(translate(resolve({ $ref })), id);
      return { $ref: id };
    }
    if (schema.properties) schema.properties = mapValues(schema.properties, closed);
    if (schema.items) schema.items = Array.isArray(schema.items) ? schema.items.map(closed) : closed(schema.items);
    for (const key of ["allOf", "anyOf", "oneOf"]) if (schema[key]) schema[key] = schema[key].map(translate);
    return nullable ? { anyOf: [schema, { type: "null" }] } : schema;
  }

  function problemsOf(what, schema, value) {
    if (!validators.has(schema)) validators.set(schema, ajv.compile(closed(schema)));
    const validate = validators.get(schema);
    if (validate(value)) return [];
    const errors = validate.errors.map(
      ({ instancePath, message, params }) => `${instancePath} ${message} ${JSON.stringify(params)}`,
    );
    return [`${what}: ${errors.slice(0, 3).join("; ")}`];
  }

  // A fixed word fits before a parameter does. A branch's name may have slashes.
  const templates = Object.keys(document.paths)
    .sort((a, b) => a.split("{").length - b.split("{").length || b.length - a.length)
    .map((template) => {
      const pattern = template
        .replace(/[.*()]/g, "\\$&")
        .replace(/\{(branch|ref)\}/, ".+")
        .replace(/\{[^}]+\}/g, "[^/]+");
      return { pattern: new RegExp(`^${pattern}$`), item: document.paths[template] };
    });
  const jsonSchemaOf = (part) => resolve(part)?.content?.["application/json"]?.schema;

  function queryProblems(parameters, query) {
    return [...query].flatMap(([name, text]) => {
      const parameter = parameters
        .map(resolve)
        .find((parameter) => parameter.in === "query" && parameter.name === name);
      if (!parameter) return `there is no parameter ${name}`;
      const { type } = resolve(parameter.schema);
      const isLiteral = ["integer", "number", "boolean"].includes(type) && /^(\d+|true|false)$/.test(text);
      return problemsOf(
        name,
        parameter.schema,
        isLiteral ? JSON.parse(text) : type === "array" ? text.split(",") : text,
      );
    });
  }

  function answerProblems({ responses }, { status = 200, json }) {
    // No document lists every failure that an operation can meet, nor each 304.
    if (!responses[status]) return status < 300 ? [`it never answers ${status}`] : [];
    const schema = jsonSchemaOf(responses[status]);
    if (!schema || json === undefined) return [];
    const values = listsAsItems && Array.isArray(json) && resolve(schema).type !== "array" ? json : [json];
    return values.flatMap((value) => problemsOf("the answer", schema, value));
  }

  /** Gives a sentence for each thing that is wrong. */
  return ({ method, path, query, json }, answer) => {
    const { item } = templates.find(({ pattern, item }) => item[method.toLowerCase()] && pattern.test(path)) ?? {};
    if (!item) return ["there is no such operation"];
    const operation = item[method.toLowerCase()];
    const body = jsonSchemaOf(operation.requestBody);
    return [
      ...queryProblems([...(item.parameters ?? []), ...(operation.parameters ?? [])], query),
      ...(body ? problemsOf("the body", body, json ?? {}) : []),
      ...answerProblems(operation, answer),
    ];
  };
}
