// Lists and calls every tool of each profile with the TypeScript SDK's client, which validates the results.
// Usage: call_every_tool.js URL AUTHORIZATION PROFILE...    Prints {profile: {tool: "ok" or an error's name}}.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, authorization, ...profiles] = process.argv.slice(2);
const WORD = "ledger";
const OPTIONAL = { delete_entities: { entityNames: [WORD] }, search_nodes: { query: WORD } };

function example(schema) {
  if (schema.enum) return schema.enum[0];
  switch (schema.type) {
    case "object":
      return Object.fromEntries((schema.required ?? []).map((name) => [name, example(schema.properties[name])]));
    case "array":
      return [example(schema.items)];
    case "string":
      return WORD;
    default:
      return schema.maximum ?? 1;
  }
}

async function seed(client) {
  const entities = [{ name: WORD, entityType: "service", observations: [`The ${WORD} retries three times`] }];
  const relations = [{ from: WORD, to: WORD, relationType: WORD, confidence: 0.5 }];
  await client.callTool({ name: "create_entities", arguments: { entities } });
  await client.callTool({ name: "create_relations", arguments: { relations } });
}

const report = {};
for (const profile of profiles) {
  const client = new Client({ name: "typescript", version: "1" });
  const options = { requestInit: { headers: { authorization } } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}?profile=${profile}`), options));
  await seed(client);
  report[profile] = {};
  for (const { name, inputSchema, annotations } of (await client.listTools()).tools) {
    const result = await client.callTool({ name, arguments: { ...example(inputSchema), ...OPTIONAL[name] } });
    report[profile][name] = result.isError ? result._meta.error.name : "ok";
    if (annotations.destructiveHint) await seed(client);
  }
  await client.close();
}
console.log(JSON.stringify(report));
