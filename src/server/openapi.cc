#include "server/openapi.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "base/version.h"
#include "server/replies.h"
#include "server/wire.h"
#include "test_runner/runner.h"

namespace lakana::server {
namespace {

constexpr const char* kComponents = R"({
  "securitySchemes": {
    "token": {"type": "http", "scheme": "bearer"},
    "session": {"type": "apiKey", "in": "header", "name": "lakana-session-key",
      "description": "The web page's session. It also needs the cookie that signing in sets."}},
  "parameters": {
    "_environment": {"name": "_environment", "in": "query", "schema": {"type": "string"},
      "description": "The environment, if the path names none."},
    "_as": {"name": "_as", "in": "query", "schema": {"type": "string"},
      "description": "The principal that an instance admin acts as."},
    "_break_glass": {"name": "_break_glass", "in": "query", "schema": {"type": "string"},
      "description": "The reason for a write in a protected environment."},
    "_page": {"name": "_page", "in": "query", "schema": {"type": "string"},
      "description": "For a list, the last answer's Lakana-Next-Page header."},
    "_page_size": {"name": "_page_size", "in": "query", "schema": {"type": "integer"},
      "description": "For a list, the most items in one answer."}},
  "headers": {"Lakana-Next-Page": {"schema": {"type": "string"},
    "description": "The `_page` of the list's next page. The last page has none."}}
})";

Json SchemaOf(api::Parameter::Type type) {
  using enum api::Parameter::Type;
  if (type == kTexts) return {{"type", "array"}, {"items", SchemaOf(kText)}};
  if (type == kFlag) return {{"type", "boolean"}};
  if (type == kInteger) return {{"type", "integer"}};
  return {{"type", type == kText ? "string" : "object"}};
}

Json InUrl(const api::Parameter& parameter, bool in_path) {
  Json json = {{"name", parameter.name},
               {"in", in_path ? "path" : "query"},
               {"required", in_path || parameter.required}};
  if (in_path && !parameter.required) json["description"] = "`-` stands for the default.";
  Json& holder =
      parameter.type == api::Parameter::Type::kObject ? json["content"][kJsonType] : json;
  holder["schema"] = SchemaOf(parameter.type);
  return json;
}

void AddParameters(const Route& route, Json& json) {
  const auto is_in_path = [&](std::string_view name) {
    return std::ranges::count(route.segments, name, PlaceholderOf) > 0;
  };
  if (is_in_path("environment")) json["parameters"].push_back(InUrl({"environment"}, true));
  Json body = {{"type", "object"}, {"additionalProperties", false}};
  for (const api::Parameter& parameter : route.operation->parameters()) {
    if (is_in_path(parameter.name) || !route.HasParametersInBody()) {
      json["parameters"].push_back(InUrl(parameter, is_in_path(parameter.name)));
      continue;
    }
    body["properties"][std::string(parameter.name)] = SchemaOf(parameter.type);
    if (parameter.required) body["required"].push_back(parameter.name);
  }
  if (body.contains("properties")) json["requestBody"]["content"][kJsonType]["schema"] = body;
  std::vector<std::string> shared = {kEnvironmentKey, kActAsKey, kBreakGlassKey};
  if (route.method == "GET") shared.insert(shared.end(), {kPageKey, kPageSizeKey});
  for (const std::string& name : shared)
    json["parameters"].push_back({{"$ref", "#/components/parameters/" + name}});
}

Json DescribeContent(const char* description, const Json& schema, const char* type = kJsonType) {
  Json json = {{"description", description}};
  json["content"][type]["schema"] = schema;
  return json;
}

Json DescribeReplies(const Json& schema, const char* type = kJsonType) {
  Json json = {{"200", DescribeContent("The result.", schema, type)}};
  json["default"]["$ref"] = "#/components/responses/error";
  return json;
}

Json Describe(const Route& route, JsonSchemas& schemas) {
  const api::Operation& operation = *route.operation;
  const Json schema = operation.reply_schema(schemas);
  Json json = {{"operationId", operation.name},
               {"tags", Json::array({Split(operation.name, '.').front()})},
               {"x-lakana-right", access::NameOf(operation.needs.right)},
               {"responses", DescribeReplies(schema)}};
  AddParameters(route, json);
  if (operation.transfer.upload != api::Upload::kNone)
    json["requestBody"]["content"][route.UploadType()] = Json::object();
  Json& result = json["responses"]["200"];
  if (route.method == "GET" && schema.value("type", "") == "array")
    result["headers"]["Lakana-Next-Page"]["$ref"] = "#/components/headers/Lakana-Next-Page";
  if (operation.transfer.downloads) {
    result["description"] = fmt::format(
        "A file. In {}, it follows a line of JSON whose `result` has the schema given for {}.",
        kResultAndFileType, kJsonType);
    for (const char* type : {kFileType, kTarType, kResultAndFileType})
      result["content"][type] = Json::object();
  }
  return json;
}

// Adds the routes that aren't operations, except for the Iceberg REST catalog's. Iceberg's own
// specification describes those.
void AddOtherRoutes(Json& paths, JsonSchemas& schemas) {
  const Json anyone = Json::array();
  Json signed_in;
  signed_in[0]["session"] = Json::array();
  const auto add = [&](const char* method, const char* path, const Json& security,
                       const Json& schema, const char* type = kJsonType) {
    paths[path][method] = {{"security", security}, {"responses", DescribeReplies(schema, type)}};
  };
  add("get", "/healthz", anyone, JsonSchemaOf<Health>(schemas));
  add("get", "/readyz", anyone, JsonSchemaOf<Health>(schemas));
  add("get", "/metrics", anyone, JsonSchemas::OfType("string"), "text/plain");
  add("get", "/openapi.json", anyone, JsonSchemas::OfType("object"));
  add("get", "/session", anyone, JsonSchemaOf<SignInOffer>(schemas));
  add("post", "/session", anyone, JsonSchemaOf<SessionKey>(schemas));
  paths["/session"]["post"]["requestBody"] =
      DescribeContent("A token, or a link's code.", JsonSchemas::OfType("string"), "text/plain");
  add("delete", "/session", signed_in, JsonSchemaOf<SessionEnded>(schemas));
  add("get", "/working-tree", signed_in, JsonSchemaOf<WorkingTree>(schemas));
  add("post", "/unit-tests", signed_in, JsonSchemaOf<test_runner::TestReport>(schemas));
  paths["/unit-tests"]["post"]["requestBody"] =
      DescribeContent("Only `lakana ui` has this route.", JsonSchemaOf<UnitTestRequest>(schemas));
}

}  // namespace

Json OpenApiDocument() {
  Json document = {{"openapi", "3.1.0"}, {"info", {{"title", "Lakana"}, {"version", Version()}}}};
  document["security"][0]["token"] = Json::array();
  JsonSchemas schemas;
  for (const Route& route : AllRoutes()) {
    document["paths"][fmt::format("{}{}", kApiRoot, route.path)][AsciiLower(route.method)] =
        Describe(route, schemas);
  }
  AddOtherRoutes(document["paths"], schemas);
  Json& components = document["components"] = ParseJson(kComponents, "OpenAPI's components");
  components["responses"]["error"] =
      DescribeContent("A refusal or a failure.", JsonSchemaOf<Failure>(schemas));
  components["schemas"] = schemas.definitions();
  return document;
}

}  // namespace lakana::server
