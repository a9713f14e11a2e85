// Holds recorded exchanges with the fake GitHub against GitHub's own descriptions of its API, so
// that the fake cannot drift toward our mistakes. Usage: node conformance.cjs FOLDER

const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");
const Ajv = require("ajv");
const graphql = require("graphql");

function readPackageFile(name, file) {
  return JSON.parse(fs.readFileSync(path.join(process.env.NODE_PATH, name, file), "utf8"));
}

const api = readPackageFile("@octokit/openapi", "generated/api.github.com.json");
const graphqlSchema = graphql.buildClientSchema(
  readPackageFile("@octokit/graphql-schema", "schema.json"),
  { assumeValid: true },
);

// Every operation that vetdiff uses. One that no test reaches is an error too.
const unused = new Set([
  "actions/re-run-workflow-failed-jobs",
  "code-scanning/get-sarif",
  "code-scanning/upload-sarif",
  "issues/create-comment",
  "issues/list-comments",
  "issues/update-comment",
  "pulls/create-review",
  "pulls/delete-pending-review",
  "pulls/get",
  "pulls/list",
  "pulls/list-files",
  "pulls/list-review-comments",
  "pulls/list-reviews",
  "pulls/update-review-comment",
  "repos/create-commit-status",
  "repos/get-collaborator-permission-level",
  "repos/list-pull-requests-associated-with-commit",
  "users/get-authenticated",
  "graphql/repository",
  "graphql/resolveReviewThread",
  "graphql/updatePullRequestReviewComment",
  "graphql/viewer",
]);

function follow(node) {
  return node?.$ref ? node.$ref.split("/").slice(1).reduce((part, key) => part[key], api) : node;
}

// OpenAPI 3.0 to JSON Schema. `closed` forbids unknown fields, which GitHub would silently ignore.
function toJsonSchema(node, closed) {
  const { nullable, example, discriminator, ...schema } = follow(node);
  const convert = (inner) => toJsonSchema(inner, closed);
  for (const key of ["allOf", "anyOf", "oneOf"]) if (schema[key]) schema[key] = schema[key].map(convert);
  for (const key of ["items", "additionalProperties"]) {
    if (typeof schema[key] === "object") schema[key] = convert(schema[key]);
  }
  if (schema.properties) {
    const entries = Object.entries(schema.properties);
    schema.properties = Object.fromEntries(entries.map(([name, inner]) => [name, convert(inner)]));
    if (closed) schema.additionalProperties ??= false;
  }
  return nullable ? { anyOf: [{ type: "null" }, schema] } : schema;
}

const ajv = new Ajv({ strict: false, validateFormats: false });
const validators = new Map();

function expectValid(what, schema, value, closed) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(toJsonSchema(schema, closed)));
  const validate = validators.get(schema);
  assert(validate(value), `${what}: ${ajv.errorsText(validate.errors)}`);
}

// `pulls/comments/1` fits two templates, and the one with fewer parameters is meant.
const templates = Object.keys(api.paths)
  .sort((a, b) => a.split("{").length - b.split("{").length)
  .map((template) => [template, new RegExp(`^${template.replace(/{([^}]+)}/g, "([^/]+)")}$`)]);

function checkRest(exchange) {
  const method = exchange.method.toLowerCase();
  const found = templates.find(([name, pattern]) => pattern.test(exchange.path) && api.paths[name][method]);
  assert(found, "GitHub has no such route");
  const [template, pattern] = found;
  const operation = api.paths[template][method];

  const values = pattern.exec(exchange.path).slice(1);
  const inPath = [...template.matchAll(/{([^}]+)}/g)].map(([, name], index) => [name, values[index]]);
  for (const [name, text] of [...inPath, ...new URLSearchParams(exchange.query)]) {
    const parameter = (operation.parameters ?? []).map(follow).find((known) => known.name === name);
    assert(parameter, `the parameter ${name} is unknown`);
    const value = follow(parameter.schema).type === "integer" ? Number(text) : text;
    expectValid(name, parameter.schema, value, true);
  }
  const body = operation.requestBody?.content["application/json"].schema;
  if (body) expectValid("the request", body, exchange.request, true);
  else assert(exchange.request === null, "this route takes no body");

  // Any route can refuse a token, though few say so.
  const response = follow(operation.responses[exchange.status]);
  assert(response ?? [401, 403, 404].includes(exchange.status), `it never answers ${exchange.status}`);
  const reply = response?.content?.["application/json"]?.schema;
  if (reply) expectValid("the reply", reply, exchange.reply, false);
  if (exchange.status < 300) unused.delete(operation.operationId);
}

// Run over the fake's own reply, the query must give back exactly that reply.
function checkGraphql({ request, status, reply }) {
  const document = graphql.parse(request.query);
  assert.deepEqual(graphql.validate(graphqlSchema, document).map(String), []);
  if (status !== 200) return;
  const result = graphql.executeSync({
    schema: graphqlSchema,
    document,
    rootValue: reply.data,
    fieldResolver: (source, _arguments, _context, info) => source[info.path.key],
    variableValues: request.variables,
  });
  assert.deepEqual((result.errors ?? []).map(String), []);
  assert.deepStrictEqual(JSON.parse(JSON.stringify(result.data)), reply.data);
  unused.delete(`graphql/${document.definitions[0].selectionSet.selections[0].name.value}`);
}

const folder = process.argv[2];
const files = fs.readdirSync(folder);
const problems = new Set();
for (const file of files) {
  const exchange = JSON.parse(fs.readFileSync(path.join(folder, file), "utf8"));
  try {
    (exchange.path === "/graphql" ? checkGraphql : checkRest)(exchange);
  } catch (error) {
    problems.add(`${exchange.method} ${exchange.path} (${exchange.status}): ${error.message}`);
  }
}
for (const name of unused) problems.add(`no test reached ${name}`);
for (const problem of problems) console.error(problem);
console.log(`${files.length} exchanges checked against GitHub's API descriptions: ${problems.size} problems`);
process.exitCode = problems.size === 0 ? 0 : 1;
